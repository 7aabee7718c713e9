/* Private to solver/host. libsolv stops at the first thing that is missing, but each one costs a
 * trip through the gate, so this lists them all. */
#pragma once

#include "solver/host/universe.h"

struct unmet {
    const struct universe *universe;
    struct map visited;
    struct strings sentences;
};

/* Whether the packages that are installed or on offer could meet it, conflicts aside. */
bool dependency_is_possible(const struct universe *universe, const struct dependency *dependency);

/* These follow the dependencies down. */
void unmet_visit_package(struct unmet *unmet, const struct artifact *package);
void unmet_visit_providers(struct unmet *unmet, const struct dependency *dependency);
