#include "repo-builder/commands/options.h"

#include "common/binary/platform.h"
#include "common/format/profile_file.h"
#include "common/package/artifact.h"
#include "common/package/pin.h"
#include "common/package/version.h"
#include "common/trust/keys.h"
#include "solver/machine.h"

#include <string.h>

static bool read_cuda(const struct option_use *use, void *field, struct error *err)
{
    *(const char **)field = use->text;
    return version_is_dotted(use->text, 1, 2) ||
           error_set(err, ERROR_USAGE, "--cuda takes X or X.Y, such as 10.1");
}

static bool read_release(const struct option_use *use, void *field, struct error *err)
{
    *(const char **)field = use->text;
    return version_is_dotted(use->text, 2, 4) ||
           error_set(err, ERROR_USAGE, "--release takes a version, such as 7.6.5.32");
}

static bool read_arch(const struct option_use *use, void *field, struct error *err)
{
    const struct platform *platform = platform_find(use->text);
    *(const char **)field = platform ? platform->machine : use->text;
    return platform || text_equal(use->text, "jetson") ||
           error_set(err, ERROR_USAGE, "--arch takes x86_64, aarch64, ppc64le or jetson");
}

static bool read_valid_days(const struct option_use *use, void *field, struct error *err)
{
    enum { MOST_DAYS = 36500 };
    uint64_t *days = field;
    return (text_to_number(use->text, days) && *days <= MOST_DAYS) ||
           error_set(err, ERROR_USAGE, "--valid-days takes a number of days, or 0 for no expiry");
}

static bool read_passphrase(const struct option_use *use, void *field, struct error *err)
{
    enum { LARGEST_FILE = 4096 };
    const char **passphrase = field;
    const char *text = NULL;
    if (!file_read_given_text(use->arena, use->text, LARGEST_FILE, &text, err))
        return false;
    *passphrase = text_slice(use->arena, text, strcspn(text, "\n"));
    return **passphrase || error_set(err, ERROR_INPUT, "the first line of %s is empty", use->text);
}

static bool read_python(const struct option_use *use, void *field, struct error *err)
{
    *(const char **)field = use->text;
    return version_is_dotted(use->text, 2, 3) ||
           error_set(err, ERROR_USAGE, "--python takes a version, such as 3.12");
}

static bool add_set(const struct option_use *use, void *field, struct error *err)
{
    strings_add_once(use->arena, field, use->text);
    return artifact_group_is_valid(use->text) ||
           error_set(err, ERROR_USAGE,
                     "--files takes the name of a set, made of letters, digits and . _ + -");
}

static bool add_profiles(const struct option_use *use, void *field, struct error *err)
{
    return profile_files_find(use->arena, use->text, field, err);
}

static bool add_without(const struct option_use *use, void *field, struct error *err)
{
    return without_add(use->arena, use->text, field, err);
}

bool keyring_add(struct arena *arena, const char *path, struct buffer *keyring, struct error *err)
{
    enum { LARGEST_KEYRING = 16 << 20 };
    struct buffer bytes = {0};
    if (!file_read_given(arena, path, LARGEST_KEYRING, &bytes, err))
        return false;
    struct buffer keys = keys_dearmour(arena, bytes.data, bytes.size);
    *keyring = keys_join(arena, *keyring, keys);
    return keys.size ||
           error_fail(err, ERROR_INPUT, CAUSE("%s holds no public key", path),
                      HINT("give a file as 'gpg --export' writes it, armoured or not"));
}

static bool add_keyring(const struct option_use *use, void *field, struct error *err)
{
    return keyring_add(use->arena, use->text, field, err);
}

/* It is one line of a signed record. */
static bool read_note(const struct option_use *use, void *field, struct error *err)
{
    const char *line = text_trim(use->arena, text_replace(use->arena, use->text, "\n", " "));
    *(const char **)field = text_printable(use->arena, line);
    return *line || error_set(err, ERROR_USAGE, "--note takes some text");
}

static bool add_resent(const struct option_use *use, void *field, struct error *err)
{
    uint64_t number = 0;
    if (!text_to_number(use->text, &number))
        return error_set(err, ERROR_USAGE, "--resend takes the number of a trip");
    strings_add_once(use->arena, field, use->text + strspn(use->text, number ? "0" : ""));
    return true;
}

static bool add_ignored(const struct option_use *use, void *field, struct error *err)
{
    return machine_fields_add(use->arena, use->text, field, err);
}

const struct cli_option builder_options[OPTION_COUNT + 1] = {
    [OPTION_UPGRADE] = {"upgrade", NULL, "take the newest versions that the site file allows",
                        SWITCH_INTO(upgrade)},
    [OPTION_NOTE] = {"note", "TEXT", "put this into the trip's signed record",
                     TEXT_INTO(note, read_note)},
    [OPTION_RESEND] = {"resend", "TRIP", "carry again what the mirror lacks of it; may be repeated",
                       LIST_INTO(resent, add_resent)},
    [OPTION_OFFLINE] = {"offline", NULL, "download nothing, and use what is at hand",
                        SWITCH_INTO(offline)},
    [OPTION_CUDA] = {"cuda", "X.Y", "the CUDA version of a download whose name was lost",
                     TEXT_INTO(cuda, read_cuda)},
    [OPTION_RELEASE] = {"release", "VERSION", "the full version of a download whose name was lost",
                        TEXT_INTO(release, read_release)},
    [OPTION_RECOMPRESS] = {"recompress", NULL,
                           "pack vendors' .deb files again with zstd, for faster installs",
                           SWITCH_INTO(recompress)},
    [OPTION_HOST] = {"host", "NAME",
                     "a package for apt or dnf, driver-tools, compiler or updates; may be repeated",
                     LIST_INTO(host_names, option_add_text)},
    [OPTION_FILES] = {"files", "NAME", "a set of files that are carried unchanged",
                      LIST_INTO(sets, add_set)},
    [OPTION_REQUIREMENTS] = {"requirements", "FILE",
                             "lock the set to the wheels that this file of pip's needs",
                             TEXT_INTO(requirements, option_read_text), .letter = 'r'},
    [OPTION_FROM] = {"from", "URL|DIR",
                     "a copy of NVIDIA's manifests; for fetch --host, a source of apt or dnf",
                     LIST_INTO(from, option_add_text)},
    [OPTION_KEYRING] = {"keyring", "FILE",
                        "a vendor's public keys, for host packages; may be repeated",
                        ADDED_INTO(keyring, struct buffer, add_keyring)},
    [OPTION_PYTHON] = {"python", "X.Y", "take the wheels for this Python instead of the server's",
                       TEXT_INTO(python, read_python)},
    [OPTION_PACKAGING] = {"packaging", "NAME",
                          "take the driver as runfile, packages, signed, dkms or grid",
                          TEXT_INTO(packaging, option_read_text)},
    [OPTION_ARCH] = {"arch", "NAME",
                     "fetch for x86_64, aarch64, ppc64le or jetson instead of this machine",
                     TEXT_INTO(arch, read_arch)},
    [OPTION_DRY_RUN] = {"dry-run", NULL, "say what would be done, and change nothing",
                        SWITCH_INTO(dry_run), .letter = 'n'},
    [OPTION_CA_FILE] = {"ca-file", "FILE", "trust this certificate authority for the URL",
                        TEXT_INTO(http.ca_file, option_read_pem_file)},
    [OPTION_CLIENT_CERT] = {"client-cert", "FILE",
                            "show this certificate to a server that asks, as Red Hat's do",
                            TEXT_INTO(http.client_certificate, option_read_pem_file)},
    [OPTION_CLIENT_KEY] = {"client-key", "FILE",
                           "the secret key of that certificate, unless its file has it",
                           TEXT_INTO(http.client_key, option_read_pem_file)},
    [OPTION_PROXY] = {"proxy", "URL", "reach the URL through this proxy",
                      TEXT_INTO(http.proxy, option_read_proxy)},
    [OPTION_FOR] = {"for", "PROFILE", "a server's profile, or a folder of them; may be repeated",
                    LIST_INTO(profiles, add_profiles)},
    [OPTION_IGNORE] =
        {"ignore", "FIELD",
         "overrule driver, gpus, glibc, libraries or system_packages; may be repeated",
         ADDED_INTO(ignored, unsigned, add_ignored)},
    [OPTION_LOCK] = {"lock", "FILE", "carry what this lock file names; may be repeated",
                     LIST_INTO(lock_files, option_add_text)},
    [OPTION_DELTA] = {"delta", NULL,
                      "carry only how each package differs from what the servers have",
                      SWITCH_INTO(delta)},
    [OPTION_COMPACT] = {"compact", NULL,
                        "pack harder for a smaller stick; only pkgtool reads such packages",
                        SWITCH_INTO(compact)},
    [OPTION_HAVE] = {"have", "FILE", "leave out what a mirror has, by its 'list --json'",
                     LIST_INTO(listings, option_add_text)},
    [OPTION_ALLOW_EXPIRED] = {"allow-expired", NULL,
                              "accept an index past its expiry, as when the clock is wrong",
                              SWITCH_INTO(allow_expired)},
    [OPTION_WITHOUT] = {"without", "PATTERN",
                        "leave these components out of a toolkit; may be repeated",
                        LIST_INTO(without, add_without)},
    [OPTION_SPLIT] = {"split", "SIZE", "keep every file under SIZE, such as 4G for FAT32",
                      NUMBER_INTO(split_bytes, option_read_size)},
    [OPTION_FINGERPRINT] = {"fingerprint", "FPR", "accept the repository if this key signed it",
                            LIST_INTO(fingerprints, option_add_fingerprint)},
    [OPTION_PASSPHRASE_FILE] = {"passphrase-file", "FILE", "its first line is the key's passphrase",
                                TEXT_INTO(passphrase, read_passphrase)},
    [OPTION_VALID_DAYS] = {"valid-days", "N",
                           "let signatures expire after N days from now on; 0 for never",
                           NUMBER_INTO(valid_days, read_valid_days)},
    [OPTION_TO] = {"to", "FPR", "rotate to this key from your own GnuPG keyring",
                   TEXT_INTO(next_key, option_read_fingerprint)},
    [OPTION_KEY] = {"key", "FPR", "sign with this key from your own GnuPG keyring",
                    TEXT_INTO(key, option_read_fingerprint), .global = true},
    [OPTION_ALL] = {"all", NULL, "with --help, show everything", SWITCH_INTO(all)},
};
