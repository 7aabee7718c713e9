/* A repository, or a part of one, as one list of files. What copies, checks, keeps or deletes them
 * walks this list, so it cannot forget a kind. */
#pragma once
#include "common/repository/index.h"

enum file_kind { KIND_PACKAGE, KIND_FILE_LIST, KIND_ARTIFACT, KIND_DELTA };

struct inventory_file {
    enum file_kind kind;
    struct signed_file file;       /* the size of a file list is not signed, and is 0 */
    const struct package *package; /* whose .deb or file list it is */
    const struct medium *medium;   /* as a delta's */
};
DECLARE_LIST(inventory_files, struct inventory_file);

struct inventory {
    struct arena *arena;
    struct inventory_files files; /* each once, and a file list before what needs it */
    struct map by_name;
    /* The records that name them. Several may share a file. */
    struct packages packages, as_deltas;
    struct artifact_list artifacts;
    struct deltas deltas;
};

void inventory_add_package(struct inventory *inventory, struct package *package);
void inventory_add_file_list(struct inventory *inventory, const struct package *package);
void inventory_add_artifact(struct inventory *inventory, struct artifact *artifact);
void inventory_add_delta_alone(struct inventory *inventory,
                               struct delta *delta); /* with no file list */
/* They stand in for the package. With none, nothing is added. */
void inventory_add_deltas(struct inventory *inventory, struct package *package,
                          struct deltas deltas);

/* All that an index names, and the part of that which its medium has. Both need index_read_stock().
 */
struct inventory inventory_named(struct arena *arena, const struct index *index);
struct inventory inventory_carried(struct arena *arena, const struct index *index);

/* Of that, what a local medium really has, by each file's size. `missing` gets the other names. */
struct inventory inventory_present(struct arena *arena, const struct index *index,
                                   struct strings *missing);
/* The one of a package's deltas that makes all its files from nothing, so that a new server can use
 * it; or NULL. */
const struct delta *deltas_find_baseless(const struct medium *medium, const struct package *package,
                                         struct deltas deltas);

/* Those of `as_deltas` that it has in the compact form. */
struct packages inventory_compact(const struct inventory *inventory);
/* " (2 compact, 1 as deltas)", with the caller's words for the latter; or "". */
const char *inventory_forms_text(const struct inventory *inventory, const char *as_deltas);

const struct inventory_file *inventory_find(const struct inventory *inventory, const char *name);
uint64_t inventory_bytes(const struct inventory *inventory);
/* Whether the file is there and matches; else ERROR_TRUST. `progress` may be NULL. */
MUST_CHECK bool inventory_check_file(const struct medium *medium, const struct inventory_file *file,
                                     struct progress *progress, struct error *err);
/* The same for all of them, up to the first fault. */
MUST_CHECK bool inventory_check(const struct medium *medium, const struct inventory *inventory,
                                struct error *err);
