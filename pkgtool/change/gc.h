/* Which generations are no longer needed, and their deletion. Only what the plan names is deleted.
 */
#pragma once
#include "pkgtool/change/installation.h"

struct gc_policy {
    uint64_t count;   /* this many stay */
    uint64_t seconds; /* and each that was in use this recently; 0 for none */
};

struct gc_plan {
    struct generations kept, going;
};

MUST_CHECK bool gc_choose(const struct installation *installation, struct gc_policy policy,
                          struct gc_plan *plan, struct error *err);
MUST_CHECK bool gc_carry_out(const struct installation *installation, const struct gc_plan *plan,
                             struct error *err);
