/* Asks each library for its version, which needs no GPU, and compares it with its package's. */
#include "kernels/call.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_VERSION = 64, FIRST_MAJOR_WITH_COMPATIBLE_MINORS = 11 };

/* The major counted 1000 until cuDNN 9 and NCCL 2.9, and 10000 since. */
static void spell_code(long code, char *text)
{
    long scale = code >= 20000 ? 10000 : 1000;
    snprintf(text, LONGEST_VERSION, "%ld.%ld.%ld", code / scale, code % scale / 100, code % 100);
}

/* Leaves `text` empty when the library has no way to tell. */
static bool ask(struct probe *probe, enum library_kind kind, struct place place, char *text)
{
    int parts[3] = {0};
    long *code = &probe->libraries[kind].loaded_version;
    if (kind == LIBRARY_CUDART && probe->api.cudaRuntimeGetVersion) {
        call_announce(place, "cudaRuntimeGetVersion");
        /* Runtimes up to CUDA 11 answer only when there is a driver. */
        if (probe->api.cudaRuntimeGetVersion(&parts[0]) == 0 && parts[0])
            snprintf(text, LONGEST_VERSION, "%d.%d", parts[0] / 1000, parts[0] % 1000 / 10);
    } else if (kind == LIBRARY_CUBLAS && probe->api.cublasGetProperty) {
        for (unsigned i = 0; i < 3; i++)
            if (!CALL(cublasGetProperty, i, &parts[i]))
                return false;
        snprintf(text, LONGEST_VERSION, "%d.%d.%d", parts[0], parts[1], parts[2]);
    } else if (kind == LIBRARY_CUDNN && probe->api.cudnnGetVersion) {
        call_announce(place, "cudnnGetVersion");
        spell_code(*code = (long)probe->api.cudnnGetVersion(), text);
    } else if (kind == LIBRARY_NCCL && probe->api.ncclGetVersion) {
        if (!CALL(ncclGetVersion, &parts[0]))
            return false;
        spell_code(*code = parts[0], text);
    }
    return true;
}

static bool is_prefix_of(const char *shorter, const char *longer)
{
    size_t length = strlen(shorter);
    return strncmp(shorter, longer, length) == 0 && (!longer[length] || longer[length] == '.');
}

static bool agrees(enum library_kind kind, const char *found, const char *expected)
{
    long major = strtol(found, NULL, 10);
    if (!expected || kind == LIBRARY_CUBLAS) /* cuBLAS is numbered apart from its toolkit */
        return true;
    if (kind == LIBRARY_CUDART && major >= FIRST_MAJOR_WITH_COMPATIBLE_MINORS)
        return major == strtol(expected, NULL, 10);
    return is_prefix_of(found, expected) || is_prefix_of(expected, found);
}

/* From cuDNN 8, each part can compare its version with those that it rests on. */
static bool check_cudnn_parts(const struct probe *probe, struct place place)
{
    static const char *const parts[][2] = {
        {"/libcudnn_graph.so.", "cudnnGraphVersionCheck"},
        {"/libcudnn_ops.so.", "cudnnOpsVersionCheck"},
        {"/libcudnn_cnn.so.", "cudnnCnnVersionCheck"},
        {"/libcudnn_adv.so.", "cudnnAdvVersionCheck"},
        {"/libcudnn_ops_infer.so.", "cudnnOpsInferVersionCheck"},
        {"/libcudnn_ops_train.so.", "cudnnOpsTrainVersionCheck"},
        {"/libcudnn_cnn_infer.so.", "cudnnCnnInferVersionCheck"},
        {"/libcudnn_cnn_train.so.", "cudnnCnnTrainVersionCheck"},
        {"/libcudnn_adv_infer.so.", "cudnnAdvInferVersionCheck"},
        {"/libcudnn_adv_train.so.", "cudnnAdvTrainVersionCheck"},
    };
    void *handle = probe->libraries[LIBRARY_CUDNN].handle;
    for (size_t i = 0; handle && i < probe->must_load_count; i++) {
        for (size_t part = 0; part < COUNT_OF(parts); part++) {
            status_code (*check)(void) = NULL;
            void *address =
                strstr(probe->must_load[i], parts[part][0]) ? dlsym(handle, parts[part][1]) : NULL;
            if (!address)
                continue;
            memcpy(&check, &address, sizeof check);
            call_announce(place, parts[part][1]);
            status_code status = check();
            if (status) {
                report("fail", place,
                       "%s does not match cuDNN's other parts (%s returned %u); install one "
                       "version whole",
                       probe->must_load[i], parts[part][1], status);
                return false;
            }
        }
    }
    return true;
}

bool check_versions(struct probe *probe)
{
    static const char *const names[] = {"runtime", "cuBLAS", "cuDNN", "NCCL"};
    const struct place place = {.stage = "versions", .gpu = -1};
    char summary[LIBRARY_COUNT * 2 * LONGEST_VERSION] = "";
    for (enum library_kind kind = 0; kind <= LIBRARY_NCCL; kind++) {
        const struct library *library = &probe->libraries[kind];
        char found[LONGEST_VERSION] = "";
        if (library->handle && !ask(probe, kind, place, found))
            return false;
        if (kind == LIBRARY_CUDNN && library->handle && !*found) {
            report("fail", place, "%s lacks cudnnGetVersion", library->path);
            return false;
        }
        if (*found && !agrees(kind, found, library->version)) {
            report("fail", place, "%s reports %s, but its package or header says %s",
                   library_title(kind), found, library->version);
            return false;
        }
        size_t used = strlen(summary);
        if (*found)
            snprintf(summary + used, sizeof summary - used, "%s%s %s", used ? ", " : "",
                     names[kind], found);
    }
    const struct library *cudnn = &probe->libraries[LIBRARY_CUDNN];
    if (!check_cudnn_parts(probe, place) ||
        (cudnn->handle && !cudnn->missing_call && !cudnn->jit &&
         !check_cudnn_shapes(probe, place)) ||
        !check_mapped_files(probe, place))
        return false;
    report(*summary ? "pass" : "skip", place, "%s",
           *summary ? summary : "no library tells its version");
    return true;
}
