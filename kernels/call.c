#include "kernels/call.h"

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
    {2, true, BUSY},
    {3, true, "the driver could not start; see the kernel log"},
    {STUB_LIBRARY, true,
     "a stub libcuda was loaded; take the stubs directory off the loader's path"},
    {35, true, "the driver is too old for this toolkit; upgrade it"},
    {38, true, "no GPU is visible to this old runtime; check CUDA_VISIBLE_DEVICES"},
    {46, true, "another process holds the GPU in exclusive mode"},
    {48, false, NO_CODE},
    {100, true, "no GPU is visible; check CUDA_VISIBLE_DEVICES and /dev/nvidia*"},
    {209, false, NO_CODE},
    {214, true, "the GPU has an ECC fault; look for Xid lines in the kernel log"},
    {218, false, "the driver rejected the PTX; repair or upgrade the driver"},
    {221, true, "the driver's PTX compiler is missing; repair the driver"},
    {222, true, "the PTX is newer than the driver; upgrade the driver"},
    {223, true, "compiling PTX is switched off; unset CUDA_DISABLE_PTX_JIT"},
    {304, true, "the system refused a call; check the permissions of /dev/nvidia*"},
    {802, true, "the NVSwitch fabric is not up; start a Fabric Manager of the driver's version"},
    {803, true, "the driver's library and kernel module differ; reboot after a driver upgrade"},
    {804, true, "a compat library does not support this GPU; take it off the loader's path"},
    {999, true, "the GPU or nvidia-uvm is in trouble; look for Xid lines in the kernel log"},
    {0},
};

static const struct meaning cublas_meanings[] = {
    {1, false, "cuBLAS could not start on this GPU; " ASK_DOCTOR},
    {3, true, BUSY},
    {8, false, NO_CODE},
    {0}};

static const struct meaning cudnn9_meanings[] = {
    {1001, false, "cuDNN could not start on this GPU; " ASK_DOCTOR},
    {1002, false, "its sub-libraries are of different versions; " INSTALL_WHOLE},
    {1008, false, "a sub-library could not be loaded; " INSTALL_WHOLE},
    {3007, false, NO_CODE},
    {3008, false, "NVRTC or cuBLAS is missing; install the whole toolkit"},
    {3009, false, "a sub-library is missing; " INSTALL_WHOLE},
    {4004, true, BUSY},
    {5000, false, LAUNCH_FAILED},
    {5001, false, LAUNCH_FAILED},
    {5002, false, LAUNCH_FAILED},
    {5003, false, LAUNCH_FAILED},
    {5004, false, LAUNCH_FAILED},

    {0},
};

static const struct meaning cudnn8_meanings[] = {
    {1, false, "cuDNN could not start on this GPU; " ASK_DOCTOR},
    {2, true, BUSY},
    {6, false, NO_CODE},
    {8, false, LAUNCH_FAILED},
    {11, false, "NVRTC or cuBLAS is missing; install the whole toolkit"},
    {14, false, "its sub-libraries are of different versions; " INSTALL_WHOLE},
    {0},
};

static const struct meaning nccl_meanings[] = {
    {1, false, "a CUDA call inside NCCL failed; " ASK_DOCTOR},
    {4, false, "NCCL refused an argument; please report this"},
    {5, false, "NCCL was given one GPU twice; check CUDA_VISIBLE_DEVICES"},
    {2, true, "the system refused NCCL something; check /dev/shm, the loopback interface and NVML"},
    {0},
};

static const struct meaning *meanings_for(const struct probe *probe, const char *name)
{
    if (strncmp(name, "cublas", strlen("cublas")) == 0)
        return cublas_meanings;
    if (strncmp(name, "cudnn", strlen("cudnn")) == 0)
        return probe->libraries[LIBRARY_CUDNN].loaded_major >= 9 ? cudnn9_meanings
                                                                 : cudnn8_meanings;
    if (strncmp(name, "nvrtc", strlen("nvrtc")) == 0)
        return &nccl_meanings[COUNT_OF(nccl_meanings) - 1]; /* none are known */
    return strncmp(name, "nccl", strlen("nccl")) == 0 ? nccl_meanings : cuda_meanings;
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
