/* Files that pkgtool did not install, and that must not show beside a tree: those in its way,
 * other versions of its libraries, and the rest of a hand-copied family. */
#pragma once
#include "pkgtool/store/tree.h"

struct conflict_rules {
    const struct prefix *prefix;
    const struct tree *tree;
    const char *libraries, *headers; /* the two directories */
    bool whole; /* false leaves alone what was added to a replaced toolkit afterwards */
    struct strings sonames;
    struct strings library_patterns, header_patterns;
    struct strings spared_patterns; /* other products whose names those patterns match */
};

struct conflict_rules conflict_rules_of(const struct prefix *prefix, const struct tree *tree);
/* `location` is where the file for `path` is now, in the open or set aside. */
bool conflict_rules_match(const struct conflict_rules *rules, const char *path,
                          const char *location);
/* Those that are in the open now, sorted. `other` is the tree that is being left. */
MUST_CHECK bool conflicts_find(const struct conflict_rules *rules, const struct tree *other,
                               struct strings *paths, struct error *err);

/* The text of the public link for an entry that is no directory. */
const char *public_link_text(const struct prefix *prefix, const struct entry *entry);
/* Whether what is at `path` is a link that we made for `entry`, or ldconfig in its place. */
bool is_disposable_link(const struct prefix *prefix, const char *path, const struct entry *entry);
