/* The key that signs: the site key, or one in the user's own keyring. */
#pragma once
#include "common/trust/signature.h"

struct signer {
    const char *home;         /* GnuPG's home for the site key; NULL for the user's own */
    const char *fingerprint;  /* NULL while there is no site key */
    struct buffer public_key; /* armoured */
};

/* `wanted` is the value of --key, or NULL for the site key, which need not exist yet. */
MUST_CHECK bool signer_find(struct arena *arena, const char *wanted, struct signer *signer,
                            struct error *err);
MUST_CHECK bool signer_create_site_key(struct arena *arena, struct signer *signer,
                                       struct error *err);
MUST_CHECK bool signer_sign(struct arena *arena, const struct signer *signer, const char *text,
                            struct buffer *clear, struct buffer *detached, struct error *err);
/* Trust in this key alone. */
struct trust signer_trust(struct arena *arena, const struct signer *signer);
