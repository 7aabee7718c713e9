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

const char *nvcc_compile(struct arena *arena, const char *nvcc, bool whole, struct check *outcome)
{
    AUTO_SCRATCH const char *folder = NULL;
    struct process_result result;
    struct error err;
    outcome->outcome = OUTCOME_SKIP;
    outcome->detail = "nvcc was not tried: it needs g++, and there is none";
    if (!process_find(arena, "g++"))
        return NULL;
    outcome->detail = "nvcc was not tried: root does not run programs from another user's folder";
    if (owner_can_reach(nvcc))
        return NULL;
    bool ok = scratch_make(arena, NULL, "nvcc", &folder, &err);
    const char *source = path_join(arena, text_or(folder, ""), "kernel.cu"),
               *output = path_join(arena, text_or(folder, ""), "kernel.ptx");
    const char *argv[] = {nvcc, "-ptx", "-o", output, source, NULL};
    const struct process process = {.argv = {.items = argv, .count = COUNT_OF(argv) - 1},
                                    .silence_seconds = COMPILE_SECONDS};
    if (!ok ||
        !disk_write_file(source, MULTIPLY_ADD_SOURCE, strlen(MULTIPLY_ADD_SOURCE), 0600, &err) ||
        !process_run(arena, &process, &result, &err)) {
        outcome->detail = text_format(arena, "nvcc was not tried: %s", err.message);
        return NULL;
    }
    const char *ptx = result.exit_status == 0 ? file_read_optional(arena, output) : NULL;
    if (ptx && *ptx && strlen(ptx) < LONGEST_PTX)
        return ptx;
    const char *lack = text_capture(
        arena, result.output,
        "((cuda_runtime\\.h|crt/[a-z_]+\\.h|cicc|cudafe\\+\\+): .*(No such file|not found).*)");
    const char *said = text_or(lack, text_capture(arena, result.output, "^(.*(error|fatal).*)$"));
    outcome->outcome = lack && whole ? OUTCOME_FAIL : OUTCOME_SKIP;
    outcome->detail = text_format(arena, "nvcc compiled nothing (%s); see 'pkgtool doctor'",
                                  text_or(said, "it gave no reason"));
    return NULL;
}
