/* pkgtool-probe: pkgtool names the libraries, and this loads them and puts them to work. */
#include "kernels/probe.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* The value of "--<before><name><after>=value", or NULL. */
static const char *option_value(const char *argument, const char *before, const char *name,
                                const char *after)
{
    char start[64];
    int length = snprintf(start, sizeof start, "--%s%s%s=", before, name, after);
    return strncmp(argument, start, (size_t)length) == 0 ? argument + length : NULL;
}

static bool read_argument(struct probe *probe, const char *argument)
{
    static const char *const roles[] = {"cudart", "cublas", "cudnn", "nccl", "nvrtc"};
    const char *path = option_value(argument, "", "library", "");
    if (path && probe->must_load_count < MOST_LIBRARIES) {
        probe->must_load[probe->must_load_count++] = path;
        return true;
    }
    const char *ptx = option_value(argument, "", "nvcc-ptx", "");
    if (ptx) {
        probe->compiled[COMPILER_NVCC] = ptx;
        return true;
    }
    const char *jit = option_value(argument, "", "jit", "");
    for (size_t kind = 0; kind < COUNT_OF(roles); kind++) {
        struct library *library = &probe->libraries[kind];
        const char *own = option_value(argument, "", roles[kind], "");
        const char *foreign = option_value(argument, "foreign-", roles[kind], "");
        const char *version = option_value(argument, "", roles[kind], "-version");
        if (own || foreign) {
            library->path = own ? own : foreign;
            library->foreign = !own;
        } else if (version) {
            library->version = version;
        } else if (jit && strcmp(jit, roles[kind]) == 0) {
            library->jit = true;
        } else {
            continue;
        }
        return true;
    }
    return false;
}

double probe_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void check_gpus(struct probe *probe)
{
    bool all_sound = true;
    if (!check_driver(probe, false))
        return;
    for (int gpu = 0; gpu < probe->gpu_count; gpu++)
        all_sound &=
            check_kernel(probe, gpu) && check_cublas(probe, gpu) && check_cudnn(probe, gpu);
    if (all_sound)
        check_nccl(probe);
}

int main(int argc, char **argv)
{
    static struct probe probe;
    bool list_gpus = false, use_gpus = true;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--list-gpus") == 0) {
            list_gpus = true;
        } else if (strcmp(argv[i], "--no-gpu") == 0) {
            use_gpus = false;
        } else if (!read_argument(&probe, argv[i])) {
            fputs("pkgtool-probe is run by pkgtool; use 'pkgtool verify'\n", stderr);
            return 2;
        }
    }
    setrlimit(RLIMIT_CORE,
              &(struct rlimit){.rlim_cur = 0,
                               .rlim_max = 0}); /* a broken library aborts, and cores are huge */
    if (list_gpus)
        check_driver(&probe, true);
    else if (check_loader(&probe) && check_versions(&probe) && use_gpus && check_nvrtc(&probe))
        check_gpus(&probe);
    report_unrun_kernels(&probe);
    report_line("done");
    _exit(0); /* the libraries' exit handlers take seconds, and can hang after a fault */
}
