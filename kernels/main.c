/* pkgtool-probe: pkgtool names the libraries, and this loads them and puts them to work. */
#include "kernels/probe.h"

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
    if (!arguments_read(&probe, argc, argv)) {
        fputs("pkgtool-probe is run by pkgtool; use 'pkgtool verify'\n", stderr);
        return 2;
    }
    setrlimit(RLIMIT_CORE,
              &(struct rlimit){.rlim_cur = 0,
                               .rlim_max = 0}); /* a broken library aborts, and cores are huge */
    if (probe.list_gpus)
        check_driver(&probe, true);
    else if (check_loader(&probe) && check_versions(&probe) && !probe.no_gpu && check_nvrtc(&probe))
        check_gpus(&probe);
    report_unrun_kernels(&probe);
    report_line("done");
    _exit(0); /* the libraries' exit handlers take seconds, and can hang after a fault */
}
