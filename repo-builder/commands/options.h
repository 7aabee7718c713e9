/* This tool's options, as its commands see them. Each is checked before any command runs. */
#pragma once
#include "common/base/text.h"
#include "common/cli/option.h"
#include "common/stream/http.h"

struct options {
    bool recompress, dry_run, delta, compact, allow_expired, upgrade, offline, all;
    const char *note;
    struct strings resent; /* numbers of trips */
    const char *cuda, *release;
    struct strings from;
    struct strings host_names, sets;
    struct buffer keyring; /* vendors' public keys */
    const char *python, *requirements, *packaging;
    const char *arch; /* as uname says it, or "jetson"; NULL for this machine's */
    struct http_settings http;
    struct strings profiles, lock_files, listings; /* paths */
    struct strings without;
    unsigned ignored;     /* of enum machine_field */
    uint64_t split_bytes; /* 0 splits nothing */
    struct strings fingerprints;
    const char *key, *next_key; /* fingerprints in the user's keyring; NULL for the site's key */
    const char *passphrase;
    uint64_t valid_days;
};

enum {
    OPTION_UPGRADE,
    OPTION_NOTE,
    OPTION_RESEND,
    OPTION_OFFLINE,
    OPTION_CUDA,
    OPTION_RELEASE,
    OPTION_RECOMPRESS,
    OPTION_HOST,
    OPTION_FILES,
    OPTION_REQUIREMENTS,
    OPTION_FROM,
    OPTION_KEYRING,
    OPTION_PYTHON,
    OPTION_PACKAGING,
    OPTION_ARCH,
    OPTION_DRY_RUN,
    OPTION_CA_FILE,
    OPTION_CLIENT_CERT,
    OPTION_CLIENT_KEY,
    OPTION_PROXY,
    OPTION_FOR,
    OPTION_IGNORE,
    OPTION_LOCK,
    OPTION_SPLIT,
    OPTION_DELTA,
    OPTION_COMPACT,
    OPTION_HAVE,
    OPTION_ALLOW_EXPIRED,
    OPTION_WITHOUT,
    OPTION_FINGERPRINT,
    OPTION_PASSPHRASE_FILE,
    OPTION_VALID_DAYS,
    OPTION_TO,
    OPTION_KEY,
    OPTION_ALL,
    OPTION_COUNT,
};

extern const struct cli_option builder_options[OPTION_COUNT + 1];

MUST_CHECK bool keyring_add(struct arena *arena, const char *path, struct buffer *keyring,
                            struct error *err);
