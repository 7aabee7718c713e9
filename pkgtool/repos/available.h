/* What the configured repositories offer, each checked against its pinned trust. */
#pragma once
#include "pkgtool/repos/open.h"

struct available {
    struct packages packages; /* in the order of their repositories */
    size_t configured, absent;
};

/* An absent repository is skipped with a warning; a bad one is never skipped. Newer compatibility
 * tables replace the context's. */
MUST_CHECK bool available_load(struct context *context, struct available *available,
                               struct error *err);
/* When a refusal may only be due to a missing repository, says so in its hint. */
bool available_explain_refusal(const struct available *available, struct error *err);
