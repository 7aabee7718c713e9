/* The relations of a host package, from Debian's syntax or rpm's, as trees. */
#pragma once

#include "common/package/artifact.h"
#include "common/package/relation.h"

enum connective {
    CONNECTIVE_NONE, /* a name, perhaps with a version */
    CONNECTIVE_AND,
    CONNECTIVE_OR,
    CONNECTIVE_IF,
    CONNECTIVE_UNLESS,
    CONNECTIVE_WITH,
    CONNECTIVE_WITHOUT,
};

struct dependency {
    const char *text; /* only at the top */
    enum connective connective;
    struct relation leaf;
    const struct dependency *left, *right;
    const struct dependency *otherwise; /* after "else"; or NULL */
};
DECLARE_LIST(dependencies, const struct dependency);

/* Adds the entries of a field, which may be NULL. Debian separates them with commas, and our
 * records of rpms with newlines. An entry that cannot be read becomes a name that nothing has. */
void dependencies_parse(struct arena *arena, enum artifact_kind format, const char *field,
                        struct dependencies *list);
