#include "kernels/call.h"

#include <ctype.h>
#include <dlfcn.h>
#include <string.h>

enum { STUB_LIBRARY = 34 };

struct meaning {
    status_code status;
    bool machine_at_fault;
    const char *words;
};

#define BUSY "the GPU's memory is full; try again when it is less busy"
#define NO_CODE "this build has no code for this GPU; choose another version"

#define ASK_DOCTOR "'pkgtool doctor' looks at the driver"
#define INSTALL_WHOLE "install one version whole"
#define LAUNCH_FAILED "a launch failed, often for want of code for this GPU; choose another version"

static const struct meaning cuda_meanings[] = {
    {.status = 2, .machine_at_fault = true, .words = BUSY},
    {.status = 3,
     .machine_at_fault = true,
     .words = "the driver could not start; see the kernel log"},
    {.status = STUB_LIBRARY,
     .machine_at_fault = true,
     .words = "a stub libcuda was loaded; take the stubs directory off the loader's path"},
    {.status = 35,
     .machine_at_fault = true,
     .words = "the driver is too old for this toolkit; upgrade it"},
    {.status = 38,
     .machine_at_fault = true,
     .words = "no GPU is visible to this old runtime; check CUDA_VISIBLE_DEVICES"},
    {.status = 46,
     .machine_at_fault = true,
     .words = "another process holds the GPU in exclusive mode"},
    {.status = 48, .words = NO_CODE},
    {.status = 100,
     .machine_at_fault = true,
     .words = "no GPU is visible; check CUDA_VISIBLE_DEVICES and /dev/nvidia*"},
    {.status = 209, .words = NO_CODE},
    {.status = 214,
     .machine_at_fault = true,
     .words = "the GPU has an ECC fault; look for Xid lines in the kernel log"},
    {.status = 218, .words = "the driver rejected the PTX; repair or upgrade the driver"},
    {.status = 221,
     .machine_at_fault = true,
     .words = "the driver's PTX compiler is missing; repair the driver"},
    {.status = 222,
     .machine_at_fault = true,
     .words = "the PTX is newer than the driver; upgrade the driver"},
    {.status = 223,
     .machine_at_fault = true,
     .words = "compiling PTX is switched off; unset CUDA_DISABLE_PTX_JIT"},
    {.status = 304,
     .machine_at_fault = true,
     .words = "the system refused a call; check the permissions of /dev/nvidia*"},
    {.status = 802,
     .machine_at_fault = true,
     .words = "the NVSwitch fabric is not up; start a Fabric Manager of the driver's version"},
    {.status = 803,
     .machine_at_fault = true,
     .words = "the driver's library and kernel module differ; reboot after a driver upgrade"},
    {.status = 804,
     .machine_at_fault = true,
     .words = "a compat library does not support this GPU; take it off the loader's path"},
    {.status = 999,
     .machine_at_fault = true,
     .words = "the GPU or nvidia-uvm is in trouble; look for Xid lines in the kernel log"},
    {0},
};

static const struct meaning cublas_meanings[] = {
    {.status = 1, .words = "cuBLAS could not start on this GPU; " ASK_DOCTOR},
    {.status = 3, .machine_at_fault = true, .words = BUSY},
    {.status = 8, .words = NO_CODE},
    {0}};

static const struct meaning cudnn9_meanings[] = {
    {.status = 1001, .words = "cuDNN could not start on this GPU; " ASK_DOCTOR},
    {.status = 1002, .words = "its sub-libraries are of different versions; " INSTALL_WHOLE},
    {.status = 1008, .words = "a sub-library could not be loaded; " INSTALL_WHOLE},
    {.status = 3007, .words = NO_CODE},
    {.status = 3008, .words = "NVRTC or cuBLAS is missing; install the whole toolkit"},
    {.status = 3009, .words = "a sub-library is missing; " INSTALL_WHOLE},
    {.status = 4004, .machine_at_fault = true, .words = BUSY},
    {.status = 5000, .words = LAUNCH_FAILED},
    {.status = 5001, .words = LAUNCH_FAILED},
    {.status = 5002, .words = LAUNCH_FAILED},
    {.status = 5003, .words = LAUNCH_FAILED},
    {.status = 5004, .words = LAUNCH_FAILED},
    {0},
};

static const struct meaning cudnn8_meanings[] = {
    {.status = 1, .words = "cuDNN could not start on this GPU; " ASK_DOCTOR},
    {.status = 2, .machine_at_fault = true, .words = BUSY},
    {.status = 6, .words = NO_CODE},
    {.status = 8, .words = LAUNCH_FAILED},
    {.status = 11, .words = "NVRTC or cuBLAS is missing; install the whole toolkit"},
    {.status = 14, .words = "its sub-libraries are of different versions; " INSTALL_WHOLE},
    {0},
};

static const struct meaning nccl_meanings[] = {
    {.status = 1, .words = "a CUDA call inside NCCL failed; " ASK_DOCTOR},
    {.status = 4, .words = "NCCL refused an argument; please report this"},
    {.status = 5, .words = "NCCL was given one GPU twice; check CUDA_VISIBLE_DEVICES"},
    {.status = 2,
     .machine_at_fault = true,
     .words = "the system refused NCCL something; check /dev/shm, the loopback interface and NVML"},
    {0},
};

static const struct meaning no_meanings[] = {{0}};

/* Each library numbers its statuses in its own way, and a call's name says whose it is. */
static const struct meaning *meanings_for(const struct probe *probe, const char *name)
{
    if (strncmp(name, "cublas", strlen("cublas")) == 0)
        return cublas_meanings;
    if (strncmp(name, "cudnn", strlen("cudnn")) == 0)
        return probe->libraries[LIBRARY_CUDNN].loaded_major >= 9 ? cudnn9_meanings
                                                                 : cudnn8_meanings;
    if (strncmp(name, "nccl", strlen("nccl")) == 0)
        return nccl_meanings;
    bool is_cudas = strncmp(name, "cuda", strlen("cuda")) == 0 ||
                    (strncmp(name, "cu", strlen("cu")) == 0 && isupper((unsigned char)name[2]));
    return is_cudas ? cuda_meanings : no_meanings;
}

void call_announce(struct place place, const char *name)
{
    report_begin(place, "calling %s", name);
}

bool call_succeeded(const struct probe *probe, struct place place, const char *name,
                    status_code status)
{
    if (!status)
        return true;
    const struct meaning *meaning = meanings_for(probe, name);
    while (meaning->status && meaning->status != status)
        meaning++;
    /* Nothing that pkgtool installed takes part in the driver's stage. */
    enum outcome outcome =
        meaning->machine_at_fault || place.stage == STAGE_DRIVER ? OUTCOME_UNTESTED : OUTCOME_FAIL;
    Dl_info driver = {0};
    void *address = NULL;
    memcpy(&address, &probe->api.cuInit, sizeof address);
    if (meaning->words && meaning->status == STUB_LIBRARY && dladdr(address, &driver))
        report(outcome, place, "%s: %s (%s returned %u)", driver.dli_fname, meaning->words, name,
               status);
    else if (meaning->words)
        report(outcome, place, "%s (%s returned %u)", meaning->words, name, status);
    else
        report(outcome, place, "%s returned %u", name, status);
    return false;
}
