/* This tool's options, as its commands see them. Each is checked before any command runs. */
#pragma once
#include "common/cli/option.h"
#include "common/stream/http.h"

struct options {
    const char *root, *prefix, *profile, *facts_from,
        *report; /* paths as they were given, or NULL */
    bool dry_run, allow_expired;
    struct strings frameworks, without;
    unsigned ignored; /* of enum machine_field */
    bool no_verify, require_gpu, no_ldconfig, if_idle, replace;
    uint64_t step_seconds; /* 0 for the probe's default */
    bool repair, copy, available, with_driver, all, reproducible;
    uint64_t keep, older_than_seconds;
    const char *shell, *tag, *metrics, *packaging, *python, *group;
    bool cluster;
    uint64_t least_bandwidth; /* bytes a second */
    const char *transport, *rendezvous;
    struct strings fingerprints;
    struct http_settings http;
};

enum {
    OPTION_FRAMEWORK,
    OPTION_FOR,
    OPTION_WITHOUT,
    OPTION_IGNORE,
    OPTION_PACKAGING,
    OPTION_PYTHON,
    OPTION_NO_VERIFY,
    OPTION_REQUIRE_GPU,
    OPTION_NO_LDCONFIG,
    OPTION_IF_IDLE,
    OPTION_STEP_TIMEOUT,
    OPTION_FACTS_FROM,
    OPTION_REPORT,
    OPTION_REPLACE,
    OPTION_REPAIR,
    OPTION_KEEP,
    OPTION_OLDER_THAN,
    OPTION_SHELL,
    OPTION_TAG,
    OPTION_METRICS,
    OPTION_CLUSTER,
    OPTION_MIN_BANDWIDTH,
    OPTION_REQUIRE_TRANSPORT,
    OPTION_RENDEZVOUS,
    OPTION_REPRODUCIBLE,
    OPTION_COPY,
    OPTION_AVAILABLE,
    OPTION_WITH_DRIVER,
    OPTION_ALL,
    OPTION_GROUP,
    OPTION_FINGERPRINT,
    OPTION_CA_FILE,
    OPTION_PROXY,
    OPTION_ROOT,
    OPTION_PREFIX,
    OPTION_DRY_RUN,
    OPTION_PROFILE,
    OPTION_ALLOW_EXPIRED,
    OPTION_COUNT,
};

extern const struct cli_option pkgtool_options[OPTION_COUNT + 1];
