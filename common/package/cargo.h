/* What a repository carries unchanged for other tools: the packages of a distribution, which apt
 * or dnf installs, and the files of named sets. docs/formats.md describes the records. */
#pragma once

#include "common/package/package.h"

#define FIELD_SIGNED_BY FIELD_PREFIX "Signed-By" /* the vendor's key, if it was checked */

/* A kind from a later release is kept, and never used. */
enum cargo_kind { CARGO_UNKNOWN, CARGO_DEB, CARGO_RPM, CARGO_FILE };

struct cargo {
    enum cargo_kind kind;
    const char *group; /* a package's section, as "debian-12"; a file's set */
    const char *name;  /* of the package; or the file's path in its set */
    const char *version, *architecture;
    bool executable;
    struct signed_file file;
    struct stanza *stanza; /* also holds the relations, in the syntax of its kind */

    /* Where it was found; not stored. */
    const struct medium *medium; /* NULL for an installed package */
    bool not_carried;
    bool is_last_resort; /* from a source such as backports, which apt takes only if it must */
};
DECLARE_LIST(cargo_list, struct cargo);

/* ERROR_INPUT for any name that could not be part of a file name. */
MUST_CHECK bool cargo_parse(struct arena *arena, const char *text, size_t size,
                            struct cargo_list *list, struct error *err);
char *cargo_text(struct arena *arena, struct cargo_list list);

/* A package as a distribution's index or package database describes it. It has no file yet. */
struct cargo *cargo_of_stanza(struct arena *arena, enum cargo_kind kind, struct stanza *stanza);

/* A vendor's .deb in the main pool, whose file it shares. */
struct cargo *cargo_of_package(struct arena *arena, const struct package *package);

/* A checked copy of the record, for `group`. It gets a file name there, unless it shares one. */
MUST_CHECK bool cargo_place(struct arena *arena, const struct cargo *from, const char *group,
                            struct cargo **placed, struct error *err);

bool cargo_group_is_valid(const char *name);
bool cargo_is_package(const struct cargo *cargo);
const char *cargo_kind_name(enum cargo_kind kind);
int cargo_compare(const void *left, const void *right);            /* by group, name and version */
char *cargo_label(struct arena *arena, const struct cargo *cargo); /* "name version" */
uint64_t cargo_bytes(struct cargo_list list);
struct cargo_list cargo_carried(struct arena *arena, struct cargo_list list);

/* The sections or the sets, in order, and the members of one. */
struct strings cargo_groups(struct arena *arena, struct cargo_list list, bool of_files);
struct cargo_list cargo_in_group(struct arena *arena, struct cargo_list list, bool of_files,
                                 const char *group);
json_t *cargo_json(const struct cargo *cargo);

/* An rpm may depend on any file of another. Records and profiles leave out those that are too many,
 * and that in practice nothing depends on. */
bool rpm_file_is_recorded(const char *path);
