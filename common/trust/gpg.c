#include "common/trust/gpg.h"

#include "common/base/path.h"

#include <pthread.h>
#include <stdlib.h>

static const char *own_program;

static pthread_once_t started = PTHREAD_ONCE_INIT;

static void start_gpgme(void)
{
    /* Spares GPGME several runs of gpgconf, for engines that are not used here. */
    gpgme_set_global_flag("disable-gpgconf", "1");
    gpgme_check_version(NULL);
}

/* GPGME offers OpenPGP only if it finds a gpg on PATH, and it looks only once. So PATH names the
 * bundled one for that moment. */
void gpg_use_program(const char *path)
{
    SCRATCH_ARENA(scratch);
    const char *search = text_copy(scratch, getenv("PATH"));
    own_program = path;
    setenv("PATH", path_parent(scratch, path), 1);
    pthread_once(&started, start_gpgme);
    gpgme_get_dirinfo("gpg-name");
    if (search)
        setenv("PATH", search, 1);
    else
        unsetenv("PATH");
}

bool gpg_broke_down(gpgme_error_t code)
{
    return gpgme_err_code(code) & GPG_ERR_SYSTEM_ERROR || gpgme_err_code(code) == GPG_ERR_GENERAL;
}

bool gpg_fail(struct error *err, enum error_kind kind, gpgme_error_t code, const char *doing)
{
    return error_set(err, gpg_broke_down(code) ? ERROR_SYSTEM : kind, "GnuPG could not %s: %s",
                     doing, gpgme_strerror(code));
}

bool gpg_open(const char *home, gpgme_ctx_t *context, struct error *err)
{
    pthread_once(&started, start_gpgme);
    gpgme_error_t code = gpgme_engine_check_version(GPGME_PROTOCOL_OpenPGP);
    if (!code)
        code = gpgme_new(context);
    if (!code && home)
        code = gpgme_ctx_set_engine_info(*context, GPGME_PROTOCOL_OpenPGP, NULL, home);
    if (code) {
        gpg_fail(err, ERROR_SYSTEM, code, "be started");
        if (own_program)
            return error_hint(err,
                              "%s must be able to run: copy this release off the medium, and make "
                              "its programs executable",
                              own_program);
        return error_hint(err, "install the gnupg package, so that gpg is on PATH");
    }
    gpgme_set_offline(*context, 1);
    gpgme_set_armor(*context, 1);
    return true;
}

struct buffer gpg_take_data(struct arena *arena, gpgme_data_t data)
{
    struct buffer buffer = buffer_new(arena);
    size_t size = 0;
    char *bytes = gpgme_data_release_and_get_mem(data, &size);
    if (bytes)
        buffer_append(&buffer, bytes, size);
    gpgme_free(bytes);
    return buffer;
}
