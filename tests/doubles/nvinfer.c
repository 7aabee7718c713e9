/* Like the real library, it opens its builder resource by file name, and only to build. */
#include "double.h"

#ifndef BUILDER_RESOURCE
#define BUILDER_RESOURCE "libnvinfer_builder_resource.so"
#endif

int getInferLibVersion(void)
{
    return VERSION_CODE;
}

void *createInferBuilder_INTERNAL(void *logger, int version)
{
    (void)logger;
    return version == VERSION_CODE ? dlopen(BUILDER_RESOURCE, RTLD_NOW) : NULL;
}
