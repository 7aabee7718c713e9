#include "pkgtool/verify/nvcc.h"

#include "common/base/path.h"
#include "common/base/text.h"
#include "common/system/disk.h"
#include "common/system/file.h"
#include "common/system/process.h"
#include "common/system/scratch.h"
#include "kernels/multiply_add.h"

#include <string.h>

enum { COMPILE_SECONDS = 120, LONGEST_PTX = 100000 };

/* Fails only when nvcc cannot be started. `*ptx` is NULL when it compiled nothing. */
static bool run_nvcc(struct arena *arena, const char *nvcc, struct process_result *result,
                     const char **ptx, struct error *err)
{
    AUTO_SCRATCH const char *folder = NULL;
    if (!scratch_make(arena, NULL, "nvcc", &folder, err))
        return false;
    const char *source = path_join(arena, folder, "kernel.cu");
    const char *output = path_join(arena, folder, "kernel.ptx");
    if (!disk_write_file(source, MULTIPLY_ADD_SOURCE, strlen(MULTIPLY_ADD_SOURCE), 0600, err))
        return false;
    const char *argv[] = {nvcc, "-ptx", "-o", output, source, NULL};
    const struct process process = {.argv = {.items = argv, .count = COUNT_OF(argv) - 1},
                                    .silence_seconds = COMPILE_SECONDS};
    if (!process_run(arena, &process, result, err))
        return false;
    *ptx = result->exit_status == 0 ? file_read_optional(arena, output) : NULL;
    return true;
}

static const char *skip(struct arena *arena, struct check *outcome, const char *why)
{
    outcome->outcome = OUTCOME_SKIP;
    outcome->detail = text_format(arena, "nvcc was not tried: %s", why);
    return NULL;
}

const char *nvcc_compile(struct arena *arena, const char *nvcc, bool whole, struct check *outcome)
{
    struct process_result result;
    struct error err;
    const char *ptx = NULL;
    if (!process_find(arena, "g++"))
        return skip(arena, outcome, "it needs g++, and there is none");
    if (owner_can_reach(nvcc))
        return skip(arena, outcome, "root does not run programs from another user's folder");
    if (!run_nvcc(arena, nvcc, &result, &ptx, &err))
        return skip(arena, outcome, err.message);
    if (ptx && *ptx && strlen(ptx) < LONGEST_PTX)
        return ptx;
    const char *missing_part = text_capture(
        arena, result.output,
        "((cuda_runtime\\.h|crt/[a-z_]+\\.h|cicc|cudafe\\+\\+): .*(No such file|not found).*)");
    const char *said =
        text_or(missing_part, text_capture(arena, result.output, "^(.*(error|fatal).*)$"));
    outcome->outcome = missing_part && whole ? OUTCOME_FAIL : OUTCOME_SKIP;
    outcome->detail = text_format(arena, "nvcc compiled nothing (%s); see 'pkgtool doctor'",
                                  text_or(said, "it gave no reason"));
    return NULL;
}
