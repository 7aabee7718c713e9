/* pkgtool-probe: pkgtool names the libraries, and this loads them and puts them to work. */
#include "kernels/call.h"

#include <stdio.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

double probe_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static bool check_one_gpu(struct probe *probe, int gpu)
{
    TRY(check_kernel(probe, gpu));
    TRY(check_cublas(probe, gpu));
    return check_cudnn(probe, gpu);
}

/* A bad GPU does not stop the checks of the others. It does stop NCCL's, which needs them all. */
static bool check_all(struct probe *probe)
{
    TRY(check_loader(probe));
    TRY(check_versions(probe));
    if (probe->no_gpu)
        return true;
    TRY(check_nvrtc(probe));
    TRY(check_driver(probe, false));
    bool all_sound = true;
    for (int gpu = 0; gpu < probe->gpu_count; gpu++)
        if (!check_one_gpu(probe, gpu))
            all_sound = false;
    return all_sound ? check_nccl(probe) : false;
}

int main(int argc, char **argv)
{
    static struct probe probe;
    if (!arguments_read(&probe, argc, argv)) {
        fputs("pkgtool-probe is run by pkgtool; use 'pkgtool verify'\n", stderr);
        return 2;
    }
    /* A broken library aborts, and its core file would be huge. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){.rlim_cur = 0, .rlim_max = 0});
    if (probe.list_gpus)
        check_driver(&probe, true);
    else
        check_all(&probe);
    report_unrun_kernels(&probe);
    report_line("done");
    _exit(0); /* the libraries' exit handlers take seconds, and can hang after a fault */
}
