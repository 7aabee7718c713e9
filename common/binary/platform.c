#include "common/binary/platform.h"

#include "common/base/text.h"

static const struct platform platforms[] = {
    {.debian = "amd64",
     .machine = "x86_64",
     .multiarch = "x86_64-linux-gnu",
     .target = "x86_64-linux"},
    {.debian = "arm64",
     .machine = "aarch64",
     .multiarch = "aarch64-linux-gnu",
     .target = "sbsa-linux"},
    {.debian = "ppc64el",
     .machine = "ppc64le",
     .multiarch = "powerpc64le-linux-gnu",
     .target = "ppc64le-linux"},
};

const struct platform *platform_find(const char *name)
{
    if (text_equal(name, "sbsa"))
        name = "arm64";
    for (size_t i = 0; i < COUNT_OF(platforms); i++)
        if (text_equal(name, platforms[i].debian) || text_equal(name, platforms[i].machine))
            return &platforms[i];
    return NULL;
}
