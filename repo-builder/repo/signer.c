#include "repo-builder/repo/signer.h"

#include "common/base/path.h"
#include "common/system/disk.h"
#include "common/system/file.h"
#include "common/system/lock.h"
#include "common/system/process.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* RSA suits FIPS hosts and every apt; 3072 bits is the least on Ubuntu's strictest list. */
#define SITE_KEY_ALGORITHM "rsa3072"
#define SITE_KEY_NAME "repo-builder site key"

enum { LONGEST_AGENT_HOME = 80 }; /* its sockets' paths must fit in 108 bytes */

/* A turn with a GnuPG home. The site key's is locked, and its agent is stopped afterwards. */
struct session {
    struct arena *arena;
    const char *home;
    int lock_fd, home_fd;
    gpgme_ctx_t context;
};

static void session_close(struct session *session)
{
    gpgme_release(session->context);
    const char *gpgconf = session->home ? process_find(session->arena, "gpgconf") : NULL;
    if (gpgconf) {
        const char *argv[] = {gpgconf, "--homedir", session->home, "--kill", "gpg-agent", NULL};
        struct process process = {.argv = {argv, COUNT_OF(argv) - 1}, .silence_seconds = 10};
        struct process_result result;
        struct error ignored;
        if (!process_run(session->arena, &process, &result, &ignored))
            session->home = NULL; /* an agent that stays behind is harmless */
    }
    file_cleanup(&session->home_fd);
    file_cleanup(&session->lock_fd);
}
#define AUTO_SESSION(name) CLEANUP(session_close) struct session name = {arena, NULL, -1, -1, NULL}

static bool session_open(struct session *session, const char *home, struct error *err)
{
    if (home &&
        !lock_take(path_join(session->arena, home, "lock"), 0600, true, &session->lock_fd, err))
        return false;
    if (home && strlen(home) > LONGEST_AGENT_HOME) {
        session->home_fd = open(home, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        home = text_format(session->arena, "/proc/%d/fd/%d", getpid(), session->home_fd);
    }
    session->home = home;
    return gpg_open(home, &session->context, err);
}

static const char *site_home(struct arena *arena)
{
    const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
    if (!data || *data != '/') {
        const struct passwd *user = home && *home ? NULL : getpwuid(geteuid());
        data = path_join(arena, user ? user->pw_dir : text_or(home, "/"), ".local/share");
    }
    return path_join(arena, data, "repo-builder/gnupg");
}

/* Leaves the fingerprint NULL when there is no such key. */
static bool load_key(struct session *session, const char *pattern, bool secret,
                     struct signer *signer, struct error *err)
{
    gpgme_key_t key = NULL;
    gpgme_data_t exported = NULL;
    if (!gpgme_op_keylist_start(session->context, pattern, secret) &&
        !gpgme_op_keylist_next(session->context, &key))
        signer->fingerprint = text_copy(session->arena, key->subkeys->fpr);
    gpgme_key_unref(key);
    gpgme_op_keylist_end(session->context);
    if (!signer->fingerprint)
        return true;
    gpgme_error_t code = gpgme_data_new(&exported);
    if (!code)
        code = gpgme_op_export(session->context, signer->fingerprint, GPGME_EXPORT_MODE_MINIMAL,
                               exported);
    signer->public_key = gpg_take_data(session->arena, exported);
    return !code || gpg_fail(err, ERROR_SYSTEM, code, "export the public key");
}

bool signer_find(struct arena *arena, const char *wanted, struct signer *signer, struct error *err)
{
    AUTO_SESSION(session);
    *signer = (struct signer){.home = wanted ? NULL : site_home(arena)};
    if (!wanted)
        return file_type_followed(signer->home) != FILE_DIRECTORY ||
               (gpg_open(signer->home, &session.context, err) &&
                load_key(&session, NULL, false, signer, err));
    const char *fingerprint = fingerprint_normalise(arena, wanted);
    if (!fingerprint) {
        error_set(err, ERROR_USAGE, "--key takes a full fingerprint of 40 hexadecimal digits");
        return error_hint(err, "gpg --list-secret-keys shows it");
    }
    if (!session_open(&session, NULL, err) || !load_key(&session, fingerprint, true, signer, err))
        return false;
    if (signer->fingerprint)
        return true;
    error_set(err, ERROR_TRUST, "your GnuPG keyring has no secret key %s", fingerprint);
    return error_hint(err, "gpg --list-secret-keys shows the keys that it has");
}

bool signer_create_site_key(struct arena *arena, struct signer *signer, struct error *err)
{
    AUTO_SESSION(session);
    if (!disk_make_directories(path_parent(arena, signer->home), err))
        return false;
    if (mkdir(signer->home, 0700) < 0 && errno != EEXIST)
        return error_errno(err, "cannot create %s", signer->home);
    if (!session_open(&session, signer->home, err) || !load_key(&session, NULL, false, signer, err))
        return false;
    if (signer->fingerprint) /* another run made it meanwhile */
        return true;
    gpgme_error_t code =
        gpgme_op_createkey(session.context, SITE_KEY_NAME, SITE_KEY_ALGORITHM, 0, 0, NULL,
                           GPGME_CREATE_SIGN | GPGME_CREATE_NOPASSWD | GPGME_CREATE_NOEXPIRE);
    if (code)
        return gpg_fail(err, ERROR_SYSTEM, code, "make the site key");
    struct strings paths;
    if (!file_walk(arena, signer->home, &paths, err))
        return false;
    FOR_EACH (path, paths) { /* a repository must not outlive its key in a power cut */
        const char *full = path_join(arena, signer->home, path);
        if (file_type(full) != FILE_SPECIAL && !text_equal(path, "lock") && !disk_sync(full, err))
            return false;
    }
    return disk_sync(signer->home, err) && disk_sync(path_parent(arena, signer->home), err) &&
           load_key(&session, NULL, false, signer, err) &&
           (signer->fingerprint || error_set(err, ERROR_SYSTEM, "GnuPG lost the new site key"));
}

static gpgme_error_t sign(struct session *session, const char *text, gpgme_sig_mode_t mode,
                          struct buffer *signature)
{
    gpgme_data_t input = NULL, output = NULL;
    gpgme_error_t code = gpgme_data_new_from_mem(&input, text, strlen(text), 0);
    if (!code)
        code = gpgme_data_new(&output);
    if (!code)
        code = gpgme_op_sign(session->context, input, output, mode);
    gpgme_data_release(input);
    *signature = gpg_take_data(session->arena, output);
    return code;
}

bool signer_sign(struct arena *arena, const struct signer *signer, const char *text,
                 struct buffer *clear, struct buffer *detached, struct error *err)
{
    AUTO_SESSION(session);
    gpgme_key_t key = NULL;
    if (!session_open(&session, signer->home, err))
        return false;
    gpgme_error_t code = gpgme_get_key(session.context, signer->fingerprint, &key, 1);
    if (!code)
        code = gpgme_signers_add(session.context, key);
    gpgme_key_unref(key);
    if (!code)
        code = sign(&session, text, GPGME_SIG_MODE_CLEAR, clear);
    if (!code)
        code = sign(&session, text, GPGME_SIG_MODE_DETACH, detached);
    if (!code)
        return true;
    gpg_fail(err, ERROR_TRUST, code, text_format(arena, "sign with key %s", signer->fingerprint));
    return error_hint(err, "check that its secret part is at hand, unlocked and not expired");
}

struct trust signer_trust(struct arena *arena, const struct signer *signer)
{
    struct trust trust = {keys_dearmour(arena, signer->public_key.data, signer->public_key.size)};
    LIST_ADD(arena, trust.fingerprints, signer->fingerprint);
    return trust;
}
