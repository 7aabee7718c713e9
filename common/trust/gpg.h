/* OpenPGP through GPGME. */
#pragma once
#include "common/base/error.h"
#include "common/base/list.h"
#include "common/base/text.h"

#include <gpgme.h>

/* Instead of the gpg on PATH. Call it before any thread starts; the path is borrowed. */
void gpg_use_program(const char *path);
/* `home` is a GnuPG home, or NULL for the user's own. */
MUST_CHECK bool gpg_open(const char *home, gpgme_ctx_t *context, struct error *err);
/* It ran short of something, or ended early: that says nothing about a key or a signature. */
bool gpg_broke_down(gpgme_error_t code);
/* Such a failure is ERROR_SYSTEM, whatever `kind` is. */
bool gpg_fail(struct error *err, enum error_kind kind, gpgme_error_t code, const char *doing);
/* Releases `data`. */
struct buffer gpg_take_data(struct arena *arena, gpgme_data_t data);

static inline void gpg_cleanup(gpgme_ctx_t *context)
{
    gpgme_release(*context);
}
#define AUTO_GPG CLEANUP(gpg_cleanup)

/* Forty upper-case hexadecimal digits; blanks, colons and "0x" may be in `text`. Else NULL. */
const char *fingerprint_normalise(struct arena *arena, const char *text);
/* The values of --fingerprint; one that is not a full fingerprint is ERROR_USAGE. */
MUST_CHECK bool fingerprints_parse(struct arena *arena, struct strings texts,
                                   struct strings *fingerprints, struct error *err);
/* Public keys in binary form, from armoured or binary bytes. Empty when there are none. */
struct buffer keys_dearmour(struct arena *arena, const char *data, size_t size);
/* To and from the value of a deb822 field; NULL holds no keys. */
char *keys_to_field(struct arena *arena, struct buffer keys);
struct buffer keys_from_field(struct arena *arena, const char *value);
/* `more` is left out when `keys` has it already. */
struct buffer keys_join(struct arena *arena, struct buffer keys, struct buffer more);
