#include "common/binary/platform.h"

#include "common/base/text.h"

static const struct platform platforms[] = {
    {"amd64", "x86_64", "x86_64-linux-gnu", "x86_64-linux"},
    {"arm64", "aarch64", "aarch64-linux-gnu", "sbsa-linux"},
    {"ppc64el", "ppc64le", "powerpc64le-linux-gnu", "ppc64le-linux"},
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
