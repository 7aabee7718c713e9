/* Debian's Depends, Conflicts and Provides fields. */
#pragma once
#include "common/base/error.h"
#include "common/base/list.h"

/* A set of outcomes of a comparison. */
enum comparison { COMPARE_ANY = 0, COMPARE_LESS = 1, COMPARE_EQUAL = 2, COMPARE_GREATER = 4 };

struct relation {
    const char *name, *version;
    const char *architecture; /* from "name:i386" or "name:any"; or NULL */
    unsigned comparison;
    struct relation *alternative; /* what follows a "|" */
};

DECLARE_LIST(relations, struct relation);

bool package_name_is_valid(const char *name);
/* NULL is an empty field. */
MUST_CHECK bool relations_parse(struct arena *arena, const char *text, struct relations *relations,
                                struct error *err);
/* Reads an operator such as ">=" and returns what follows it. */
const char *comparison_parse(const char *text, unsigned *comparison);
bool comparison_accepts(unsigned comparison, int order);
/* `version` is NULL for a name provided without one, which meets no versioned relation. */
bool relation_accepts(const struct relation *relation, const char *version);
char *relation_text(struct arena *arena, const struct relation *relation); /* with alternatives */
