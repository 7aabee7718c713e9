/* Starts GPGME, offline, and turns its errors into ours. A gpg that could not do its work is a
 * system error, and never a verdict on a key or a signature. */
#pragma once
#include "common/trust/keys.h"

#include <gpgme.h>

/* Uses this program instead of the gpg on PATH. Call it before any thread starts; the path is
 * borrowed. */
void gpg_use_program(const char *path);
/* `home` is a GnuPG home, or NULL for the user's own. */
MUST_CHECK bool gpg_open(const char *home, gpgme_ctx_t *context, struct error *err);
/* Whether gpg lacked a resource or ended early, which says nothing about a key or a signature. */
bool gpg_broke_down(gpgme_error_t code);
/* Sets the error and returns false. If gpg broke down, it is ERROR_SYSTEM whatever `kind` is. */
bool gpg_fail(struct error *err, enum error_kind kind, gpgme_error_t code, const char *doing);
/* Copies the bytes of `data`, and releases it. */
struct buffer gpg_take_data(struct arena *arena, gpgme_data_t data);

static inline void gpg_cleanup(gpgme_ctx_t *context)
{
    gpgme_release(*context);
}
#define AUTO_GPG CLEANUP(gpg_cleanup)
