#include "kernels/probe.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static void find_call(struct library *library, const char *name, void *pointer)
{
    void *address = dlsym(library->handle, name);
    memcpy(pointer, &address, sizeof address);
    if (!address && !library->missing_call)
        library->missing_call = name;
}

const char *library_open(struct probe *probe, size_t index)
{
    struct library *library = &probe->libraries[index];
    library->handle = dlopen(library->path, RTLD_NOW | RTLD_LOCAL);
    if (!library->handle)
        return dlerror();
#define FIND(result, name, parameters) find_call(library, #name, &probe->api.name);
    if (index == LIBRARY_DRIVER) {
        DRIVER_CALLS(FIND)
    } else if (index == LIBRARY_CUDART) {
        CUDART_CALLS(FIND)
    } else if (index == LIBRARY_CUBLAS) {
        CUBLAS_CALLS(FIND)
    } else if (index == LIBRARY_CUDNN) {
        CUDNN_CALLS(FIND)
    } else if (index == LIBRARY_NVRTC) {
        NVRTC_CALLS(FIND)
    } else if (index == LIBRARY_NCCL) {
        NCCL_CALLS(FIND)
    }
    return NULL;
}

bool library_is_usable(const struct probe *probe, enum library_kind kind, struct place place)
{
    const struct library *library = &probe->libraries[kind];
    if (!library->path)
        report(OUTCOME_SKIP, place, "%s is not installed", library->title);
    else if (!library->handle)
        report(library->foreign ? OUTCOME_SKIP : OUTCOME_UNTESTED, place,
               "%s does not load here: %s", library->title, library->load_error);
    else if (library->missing_call)
        report(library->foreign ? OUTCOME_SKIP : OUTCOME_FAIL, place, "%s lacks %s", library->path,
               library->missing_call);

    else
        return true;
    return false;
}

const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* libcudnn.so.9 loads libcudnn_ops.so.9 by name, and the loader may find anyone's. */
static bool is_of_our_family(const struct probe *probe, const char *name)
{
    for (size_t i = 0; i < probe->must_load_count; i++) {
        const char *ours = file_name(probe->must_load[i]);
        size_t stem = strcspn(ours, ".");
        if (strncmp(name, ours, stem) == 0 && (name[stem] == '.' || name[stem] == '_'))
            return true;
    }
    return false;
}

static bool is_among(const char *const *paths, size_t count, const struct stat *file)
{
    struct stat other;
    for (size_t i = 0; i < count; i++)
        if (stat(paths[i], &other) == 0 && other.st_dev == file->st_dev &&
            other.st_ino == file->st_ino)
            return true;
    return false;
}

static bool is_one_of_ours(const struct probe *probe, const char *path)
{
    struct stat mapped;
    if (stat(path, &mapped) < 0)
        return false;
    return is_among(probe->must_load, probe->must_load_count, &mapped) ||
           is_among(probe->may_load, probe->may_load_count, &mapped);
}

bool check_mapped_files(const struct probe *probe, struct place place)
{
    char line[PATH_MAX + 256];
    bool ok = true;
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps) {
        report(OUTCOME_SKIP, place, "without /proc, the files that were loaded cannot be checked");
        return true;
    }
    while (ok && fgets(line, sizeof line, maps)) {
        line[strcspn(line, "\n")] = '\0';
        const char *path = strchr(line, '/');
        ok = !path || !is_of_our_family(probe, file_name(path)) || is_one_of_ours(probe, path);
        if (!ok)
            report(OUTCOME_FAIL, place, "%s was loaded, and it is not part of this install", path);
    }
    fclose(maps);
    return ok;
}

/* That is the machine's lack, and the driver's stage reports it. */
static bool needs_absent_driver(const char *failure)
{
    return strstr(failure, "libcuda.so.1: cannot open") ||
           strstr(failure, "libnvidia-ml.so.1: cannot open");
}

bool check_loader(struct probe *probe)
{
    const struct place place = {.stage = STAGE_LOADER, .gpu = -1};
    size_t count = probe->must_load_count;
    for (size_t i = 0; i < probe->must_load_count; i++) {
        report_begin(place, "loading %s", file_name(probe->must_load[i]));
        if (dlopen(probe->must_load[i], RTLD_NOW | RTLD_LOCAL))
            continue;
        const char *failure = dlerror();
        if (needs_absent_driver(failure)) {
            report(OUTCOME_SKIP, place, "%s loads only with the driver",
                   file_name(probe->must_load[i]));
            count--;
        } else {
            report(OUTCOME_FAIL, place, "%s does not load: %s", file_name(probe->must_load[i]),
                   failure);
            return false;
        }
    }
    for (size_t i = 0; i < probe->library_count; i++) {
        struct library *library = &probe->libraries[i];
        if (!library->path)
            continue;
        report_begin(place, "loading %s", library->path);
        const char *failure = library_open(probe, i);
        if (failure && !library->foreign && !needs_absent_driver(failure)) {
            report(OUTCOME_FAIL, place, "%s", failure);
            return false;
        }
        snprintf(library->load_error, sizeof library->load_error, "%s", failure ? failure : "");
        count += library->foreign && !failure;
    }
    if (!check_mapped_files(probe, place))
        return false;
    if (count)
        report(OUTCOME_PASS, place, "%zu library name%s load, all from this toolkit", count,
               count == 1 ? "" : "s");
    else
        report(OUTCOME_SKIP, place, "there is no CUDA library to load");
    return true;
}
