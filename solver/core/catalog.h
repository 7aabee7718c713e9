/* Every package that the solver knows, indexed. */
#pragma once
#include "solver/solver.h"

#define RUNTIME_LIBRARY "libcudart"

struct offer {
    struct package *package;
    const char *version; /* under the name looked up; NULL for a name provided without one */
};
DECLARE_LIST(offers, struct offer);

struct resolver {
    struct arena *arena;
    const struct tables *tables;
    const struct machine *machine;
    struct world world;      /* its packages are the catalog's own */
    struct catalog *catalog; /* fills as it is asked, so it is for catalog.c alone */
    struct strings toolkits; /* on the machine or on offer, oldest first */
    struct strings without;
    bool is_trial; /* nobody reads its hints */
};

struct offers catalog_named(const struct resolver *resolver,
                            const char *name); /* or providing it */
struct package *catalog_same(const struct resolver *resolver,
                             const struct package *wanted); /* by name and hash, or NULL */
struct packages catalog_family(const struct resolver *resolver, const char *family);
/* By soname, or by its stem: "libcudart.so.13" or "libcudart". */
struct packages catalog_library(const struct resolver *resolver, const char *name);
/* Those of them that suit a toolkit. */
struct packages catalog_toolkit_library(const struct resolver *resolver, const char *name,
                                        const char *toolkit);
/* An epoch orders the versions of one name, and says nothing between two names. */
unsigned long catalog_epochs_behind(const struct resolver *resolver, const struct package *package);
/* An empty one when the machine has no such toolkit. */
struct toolkit_state catalog_state(const struct resolver *resolver, const char *toolkit);
/* "9.18.1.3 (CUDA 13.x), 7.6.5.32 (CUDA 10.1)", newest first. */
const char *catalog_describe_builds(struct arena *arena, struct packages packages);
/* A field that does not parse holds no relations; the builder refuses such a package. */
struct relations catalog_relations(struct arena *arena, const char *field, const char *other_field);
