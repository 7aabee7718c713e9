/* NVIDIA's redistrib_<label>.json manifests. They are not signed, so they are only as sure as the
 * connection. */
#pragma once
#include "common/binary/platform.h"
#include "common/package/pin.h"
#include "common/package/tables.h"
#include "common/stream/http.h"

#define NVIDIA_SITE "https://developer.download.nvidia.com/compute"

struct site {
    struct arena *arena;
    const struct tables *tables;
    const char *url; /* a mirror of NVIDIA_SITE, a folder of manifests, or one manifest */
    struct http_settings http;
    const struct platform *platform;
};

struct remote_file {
    const char *url, *name, *sha256;
    uint64_t size;
    const char *toolkit; /* "13.0" for a component of CUDA, else NULL */
};
DECLARE_LIST(remote_files, struct remote_file);

/* Adds the archives that a pin stands for. */
MUST_CHECK bool manifest_find_files(const struct site *site, const struct pin *pin,
                                    struct remote_files *files, struct error *err);
