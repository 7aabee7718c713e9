/* Options whose values need more than to be read. Each leaves its result alone if it is absent. */
#pragma once
#include "common/cli/cli.h"
#include "common/stream/http.h"

/* "100M" and "100MB" are millions of bytes, and "4GiB" is binary. */
MUST_CHECK bool cli_size(const struct invocation *call, const char *name, uint64_t *bytes,
                         struct error *err);
/* "30d", "12h", "2w"; a bare number is days. */
MUST_CHECK bool cli_duration(const struct invocation *call, const char *name, uint64_t *seconds,
                             struct error *err);
/* --ca-file and --proxy. */
MUST_CHECK bool cli_http_settings(const struct invocation *call, struct http_settings *settings,
                                  struct error *err);
