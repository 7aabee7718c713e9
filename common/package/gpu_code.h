/* How far to trust the GPU targets that a library lists in its .nv_fatbin section. Some libraries
 * keep their kernels elsewhere, so the list is the whole truth only where that was measured. */
#pragma once
#include "common/package/tables.h"

enum gpu_evidence {
    GPU_CODE_STUB,     /* what the compiler leaves in any library; it says nothing */
    GPU_CODE_LIKELY,   /* there may be more */
    GPU_CODE_COMPLETE, /* a GPU that it leaves out is not served */
};

/* `targets` are as "75", "90a" and "ptx121". */
enum gpu_evidence gpu_code_evidence(const struct tables *tables, const char *family,
                                    const char *soname, struct strings targets);
