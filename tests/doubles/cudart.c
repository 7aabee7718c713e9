#include "double.h"

int cudaRuntimeGetVersion(int *version)
{
    *version = VERSION_CODE;
    return 0;
}

int cudaSetDevice(int device)
{
    return fault_is("driver-too-old") ? 35 : device != current_gpu();
}

int cudaFree(void *pointer)
{
    return pointer != NULL;
}
