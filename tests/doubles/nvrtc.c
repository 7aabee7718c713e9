#include "double.h"

/* Its "PTX" is the source, in which the driver's double finds the kernel's name. */
int nvrtcCreateProgram(const char **program, const char *source, const char *name, int count,
                       const void *headers, const void *names)
{
    *program = source;
    return !name || count || headers || names;
}

int nvrtcCompileProgram(const char *program, int count, const void *options)
{
    return !program || count || options ? 1 : injected(__func__);
}

int nvrtcGetPTXSize(const char *program, size_t *size)
{
    *size = strlen(program) + 1;
    return 0;
}

int nvrtcGetPTX(const char *program, char *ptx)
{
    memcpy(ptx, program, strlen(program) + 1);
    return 0;
}

int nvrtcGetProgramLogSize(const char *program, size_t *size)
{
    return nvrtcGetPTXSize(program ? "no builtins" : "", size);
}

int nvrtcGetProgramLog(const char *program, char *log)
{
    return nvrtcGetPTX(program ? "no builtins" : "", log);
}

int nvrtcDestroyProgram(const char **program)
{
    *program = NULL;
    return 0;
}
