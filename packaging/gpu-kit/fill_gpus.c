/* Takes nearly all the memory of every GPU, as a running job would, and holds it until it is
 * killed. It leaves room for another program's context, so that the libraries get to meet the
 * shortage. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

static const size_t bytes_left_free = (size_t)640 << 20, smallest_block = (size_t)2 << 20;

struct driver {
    int (*init)(unsigned flags);
    int (*count_devices)(int *count);
    int (*get_device)(int *device, int index);
    int (*retain_context)(void **context, int device);
    int (*set_context)(void *context);
    int (*memory_info)(size_t *available, size_t *total);
    int (*allocate)(unsigned long long *pointer, size_t bytes);
};

static bool load(struct driver *driver)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        return false;
    *driver = (struct driver){.init = dlsym(library, "cuInit"),
                              .count_devices = dlsym(library, "cuDeviceGetCount"),
                              .get_device = dlsym(library, "cuDeviceGet"),
                              .retain_context = dlsym(library, "cuDevicePrimaryCtxRetain"),
                              .set_context = dlsym(library, "cuCtxSetCurrent"),
                              .memory_info = dlsym(library, "cuMemGetInfo_v2"),
                              .allocate = dlsym(library, "cuMemAlloc_v2")};
    return driver->init && driver->count_devices && driver->get_device && driver->retain_context &&
           driver->set_context && driver->memory_info && driver->allocate;
}

/* Free memory need not be in one piece, so a block that is refused is halved. */
static bool fill(const struct driver *driver, int index, size_t *available)
{
    int device = 0;
    void *context = NULL;
    size_t total = 0;
    if (driver->get_device(&device, index) || driver->retain_context(&context, device))
        return false;
    if (driver->set_context(context) || driver->memory_info(available, &total))
        return false;
    for (size_t block = total; block >= smallest_block;) {
        unsigned long long pointer = 0;
        if (*available < bytes_left_free + block || driver->allocate(&pointer, block))
            block /= 2;
        else if (driver->memory_info(available, &total))
            return false;
    }
    return true;
}

int main(void)
{
    struct driver driver;
    int count = 0;
    size_t available = 0;
    bool ok = load(&driver) && !driver.init(0) && !driver.count_devices(&count) && count > 0;
    for (int i = 0; ok && i < count; i++)
        ok = fill(&driver, i, &available);
    if (!ok) {
        fputs("fill-gpus: the driver refused\n", stderr);
        return 1;
    }
    printf("%zu MiB free\n", available >> 20);
    fflush(stdout);
    pause();
    return 0;
}
