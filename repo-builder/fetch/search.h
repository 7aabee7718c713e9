/* From a pin to its archives: manifests are read, newest first, until one has what it asks for. */
#pragma once
#include "repo-builder/fetch/request.h"

DECLARE_LIST(manifests, struct manifest);

struct search {
    struct site *site;
    struct request request;
    struct strings listed; /* the labels that the site has */
    struct manifests read; /* in the order of reading */
    struct remote_files found;
};

/* Adds the archives that a pin stands for, unless `files` has them. `matched` is as for
 * without_matches(). */
MUST_CHECK bool search_for_pin(struct site *site, const struct pin *pin, const char *arch,
                               struct remote_files *files, struct strings *matched,
                               struct error *err);

/* The error for a search that found nothing. It says what the site has instead. */
bool search_explain(const struct search *search, struct error *err);
