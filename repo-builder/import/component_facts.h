/* What the names of NVIDIA's redistributable archives leave unsaid, from data/components.json. Only
 * the builder needs it, so no repository carries it. */
#pragma once
#include "common/base/list.h"

/* Drivers are numbered in the hundreds, and Nsight by the year. */
enum { LARGEST_TOOLKIT_MAJOR = 99 };

struct component_series {
    const char *version; /* "11.2.1"; a whole version where two toolkits share the series */
    const char *toolkit;
};
DECLARE_LIST(component_series_list, struct component_series);

struct component_facts {
    const char *left_out, *instead; /* why it is never fetched, and what to do; or NULL */
    bool numbered_like_toolkit;
    struct component_series_list series;
};

/* What all spellings of a name share: libcusparse_lt and cusparselt are both "cusparselt". */
const char *component_key(struct arena *arena, const char *name);
/* The name that a component had before NVIDIA renamed it, or else `name`. */
const char *component_usual_name(struct arena *arena, const char *name);
struct component_facts component_facts_of(struct arena *arena, const char *name);
/* The toolkit that this version came with, or NULL when that is not known. */
const char *component_toolkit(struct arena *arena, const struct component_facts *facts,
                              const char *version);
/* The CUDA versions that a library's archive serves, where its name has no _cudaX. */
struct strings component_untagged_builds(struct arena *arena, const char *family,
                                         const char *version);
