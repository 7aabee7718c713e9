/* Opens a library, and finds those of its calls that kernels/api.h declares. */
#include "kernels/probe.h"

#include <dlfcn.h>
#include <string.h>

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
