/* Reads a .deb file in one pass, so that it can come from a download and be hashed on the way. Its
 * parts must be in dpkg's order. Its maintainer scripts are never looked at. */
#pragma once
#include "common/stream/archive.h"

struct deb_visitor {
    /* Called once, before any item. */
    bool (*control)(void *context, const char *text, size_t size, struct error *err);
    archive_visitor_fn *item;
    void *context;
    unsigned threads;
    bool shows_flawed; /* as in struct archive_reading */
};

MUST_CHECK bool deb_visit(struct source *source, const struct deb_visitor *visitor,
                          struct error *err);
