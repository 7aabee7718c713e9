/* Where manifests and archives come from: a web server, or a folder of this machine. A location is
 * a URL for the one and an absolute path for the other. */
#pragma once
#include "common/base/event.h"
#include "common/base/map.h"
#include "common/package/tables.h"
#include "common/stream/http.h"

#define NVIDIA_SITE "https://developer.download.nvidia.com/compute"

struct site {
    struct arena *arena;
    struct events *events;
    const struct tables *tables;
    const char *top; /* a mirror of NVIDIA_SITE, a folder of manifests, or one manifest */
    bool is_local;
    struct http_settings http;
    /* So that several pins read a file only once. */
    struct map texts, manifests;
};

/* `given` is a URL, a path or a file: URL. */
MUST_CHECK bool site_locate(struct site *site, const char *given, struct error *err);
const char *site_join(const struct site *site, const char *folder, const char *path);
/* `text` is NULL when the site has no such file, or withholds it. */
MUST_CHECK bool site_read(struct site *site, const char *location, const char **text,
                          struct error *err);
/* The labels of a folder's manifests, newest first; none when the site does not list it. */
MUST_CHECK bool site_list_labels(struct site *site, const char *folder, struct strings *labels,
                                 struct error *err);
const char *site_manifest(const struct site *site, const char *folder, const char *label);
