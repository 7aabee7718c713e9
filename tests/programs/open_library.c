/* Opens a library as an application would. Prints its version, then every mapped file. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!library) {
        fprintf(stderr, "%s\n", argc == 2 ? dlerror() : "usage: PROGRAM LIBRARY");
        return 1;
    }
    size_t (*cudnn_version)(void) = dlsym(library, "cudnnGetVersion");
    int (*nccl_version)(int *) = dlsym(library, "ncclGetVersion");
    int code = cudnn_version ? (int)cudnn_version() : 0;
    if (nccl_version)
        nccl_version(&code);
    printf("%d\n", code);
    char line[8192];
    FILE *maps = fopen("/proc/self/maps", "r");
    if (!maps)
        return 1;
    while (fgets(line, sizeof line, maps))
        if (strchr(line, '/'))
            fputs(strchr(line, '/'), stdout);
    return fclose(maps) != 0;
}
