#include "pkgtool/doctor/loader_trace.h"

#include "common/base/path.h"
#include "common/system/file.h"

#include <string.h>

static bool is_cuda_library(const struct tables *tables, const char *path)
{
    static const char *const starts[] = {"libcud",    "libcublas", "libcufft",     "libcufile",
                                         "libcupti",  "libcurand", "libcusolver",  "libcusparse",
                                         "libnpp",    "libnvrtc",  "libnvJitLink", "libnvjpeg",
                                         "libnvidia-"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_starts(path_name(path), starts[i]))
            return true;
    return tables_family_with(tables, path_name(path)) != NULL;
}

/* The loader writes "file=NAME [0]; needed by X", then the places that it searches and tries, and
 * then "generating link map" if it found one. Returns the request that later lines belong to. */
static struct library_request *read_line(const struct doctor *doctor, const char *line,
                                         struct library_request *attempt,
                                         struct library_requests *attempts)
{
    struct arena *arena = doctor->arena;
    line += strspn(line, " " DIGITS);
    line += strspn(line, ": \t");
    const char *file = text_after(line, "file="), *by = file ? strstr(file, " by ") : NULL;
    if (by && strstr(file, " [")) {
        const char *name = text_slice(arena, file, (size_t)(strstr(file, " [") - file));
        if (!is_cuda_library(doctor->tables, name))
            return NULL;
        attempt = NEW(arena, struct library_request);
        *attempt = (struct library_request){
            .name = name,
            .wanted_by = text_or(text_capture(arena, by, "^ by (.*) \\[[0-9]+\\]$"), "the program"),
            .path = name,
            .why = "it asked for that path"};
        LIST_ADD(arena, *attempts, attempt);
    } else if (attempt && file && strstr(file, "generating link map")) {
        attempt->loaded = true;
        return NULL;
    } else if (attempt && text_starts(line, "search ")) {
        attempt->why = text_or(text_capture(arena, line, "\t\\((.*)\\)$"), "the loader cache");
    } else if (attempt && text_starts(line, "trying file=")) {
        attempt->path = text_copy(arena, text_after(line, "trying file="));
    }
    return attempt;
}

struct library_requests loader_trace_read(const struct doctor *doctor, const char *folder)
{
    struct library_requests attempts = {0};
    struct strings traces = file_glob(doctor->arena, folder, "trace.*");
    FOR_EACH (trace, traces) {
        SCRATCH_ARENA(scratch);
        struct strings lines = strings_split(scratch, file_read_optional(scratch, trace), "\n");
        struct library_request *attempt = NULL;
        FOR_EACH (line, lines)
            attempt = read_line(doctor, line, attempt, &attempts);
    }
    return attempts;
}
