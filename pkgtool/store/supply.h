/* Where the files of a package come from when it enters the store: from files that are there
 * already, from a delta, and only then from the package itself. */
#pragma once

#include "common/package/delta.h"
#include "common/repository/extract.h"
#include "pkgtool/store/donors.h"

struct store_supply {
    const struct package *package;
    struct entries entries;
    const struct donors *donors;
    const struct delta *delta; /* NULL unless the repository has only deltas of it */
    uint64_t bytes_to_read, bytes_to_write;
};

/* Writes nothing. If no delta fits, that is ERROR_UNSATISFIABLE, and names the package to bring. */
MUST_CHECK bool supply_plan(const struct package *package, struct entries entries,
                            const struct donors *donors, struct store_supply *supply,
                            struct error *err);

/* An extraction's `prefill`, with the supply as its context. */
extraction_prefill_fn supply_fill;
