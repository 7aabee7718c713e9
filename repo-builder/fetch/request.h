/* What a pin asks of NVIDIA's manifests. */
#pragma once
#include "common/package/pin.h"
#include "repo-builder/fetch/manifest.h"
#include "repo-builder/import/component_facts.h"

struct request {
    struct arena *arena;
    const struct tables *tables;
    const struct pin *pin;
    const char *product; /* "cuda" or a library's family */
    const char *key;     /* the component's, or NULL for a whole toolkit */
    const char *major;   /* "9" from the name cudnn9-runtime, or NULL */
    const char *cuda;    /* from +cudaX, or from the name libcublas-12.4; or NULL */
    const char *arch;
    struct component_facts facts;
};

/* Refuses what is never fetched. */
MUST_CHECK bool request_from_pin(const struct site *site, const struct pin *pin, const char *arch,
                                 struct request *request, struct error *err);

/* A file is wanted when all four hold. */
bool request_names(const struct request *request, const struct remote_file *file);
bool request_accepts_arch(const struct request *request, const struct remote_file *file);
bool request_accepts_version(const struct request *request, const struct manifest *manifest,
                             const struct remote_file *file);
bool request_accepts_cuda(const struct request *request, const struct remote_file *file);

bool request_is_for_toolkit(const struct request *request); /* or for one of its components */
/* Whether a pin's version is a toolkit's, as in cuda=13.0 and cuda-compat=13.0. */
bool request_counts_by_release(const struct request *request);
/* The toolkit that the pinned version of a component is known to be part of, or NULL. */
const char *request_known_toolkit(const struct request *request);
/* Whether two CUDA versions agree as far as both go. NULL agrees with all. */
bool cuda_versions_agree(const char *left, const char *right);
