/* What a package's name says, whether it is NVIDIA's, pip's or ours. */
#pragma once
#include "common/package/package.h"
#include "common/package/tables.h"

/* libcudnn9-dev-cuda-12 has the stem "cudnn", the major "9", ROLE_DEV and the CUDA "12". */
struct name_parts {
    const char *stem;
    const char *major, *cuda; /* or NULL */
    enum role role;           /* ROLE_OTHER when it names none */
    const char *variant;
    bool has_lib_prefix, is_pips;
};

struct name_parts name_take_apart(struct arena *arena, const struct tables *tables,
                                  const char *name);
