#include "pkgtool/repository/config.h"

#include "pkgtool/repository/copy.h"

#include <inttypes.h>
#include <string.h>

#define SUFFIX ".conf"

enum { CONFIG_FORMAT = 1, LARGEST_CONFIG = 4 << 20, LONGEST_ALIAS = 64 };

bool repository_check_alias(const char *alias, struct error *err)
{
    if (text_made_of(alias, LOWER_CASE UPPER_CASE DIGITS "._-") && !strchr(".-", *alias) &&
        strlen(alias) <= LONGEST_ALIAS)
        return true;
    return error_fail(
        err, ERROR_USAGE, CAUSE("'%.100s' cannot be a repository's name", alias),
        HINT("use letters, digits, '.', '_' and '-'; the name comes before the path"));
}

static const char *directory(const struct sysroot *sysroot)
{
    return sysroot_own(sysroot, "etc/pkgtool/repos");
}

static const char *config_path(const struct sysroot *sysroot, const char *alias)
{
    return text_format(sysroot->arena, "%s/%s" SUFFIX, directory(sysroot), alias);
}

static bool parse(struct arena *arena, const char *text, struct repository *repository,
                  struct error *err)
{
    struct stanza *stanza = NULL;
    uint64_t format = 0;
    struct strings lines = strings_split(arena, text, "\n"), filled = {0};
    FOR_EACH (line, lines) /* an editor's blank line must not start a second paragraph */
        if (*text_trim(arena, line))
            LIST_ADD(arena, filled, line);
    text = strings_join(arena, filled, "\n");
    if (!deb822_parse_one(arena, text, strlen(text), &stanza, err))
        return false;
    if (text_to_number(stanza_get(stanza, "Format"), &format) && format > CONFIG_FORMAT)
        return error_set(err, ERROR_INPUT, "a newer pkgtool wrote it, in format %" PRIu64, format);
    repository->medium = (struct medium){
        .location = stanza_get(stanza, "Location"),
        .http = {.ca_file = stanza_get(stanza, "CA-File"), .proxy = stanza_get(stanza, "Proxy")},
        .alias = repository->alias};
    repository->never = stanza_get(stanza, "Never");
    repository->group = stanza_get(stanza, "Group");
    repository->pinned.name = stanza_get(stanza, "Signed-Name");
    repository->pinned.release_sha256 = stanza_get(stanza, "Release-SHA256");
    repository->pinned.trust.keys = keys_from_field(arena, stanza_get(stanza, "Keys"));
    repository->pinned.revoked = strings_split(arena, stanza_get(stanza, "Revoked"), " ");
    text_to_number(stanza_get(stanza, "Signed-At"), &repository->pinned.signed_at);
    repository->pinned.trust.fingerprints =
        strings_split(arena, stanza_get(stanza, "Fingerprints"), " ");
    bool has_order = text_to_number(stanza_get(stanza, "Order"), &repository->order);
    bool has_serial = text_to_number(stanza_get(stanza, "Serial"), &repository->pinned.serial);
    bool has_trust = repository->pinned.name && repository->pinned.release_sha256 &&
                     repository->pinned.trust.keys.size &&
                     repository->pinned.trust.fingerprints.count;
    return (format && repository->medium.location && has_order && has_serial && has_trust) ||
           error_set(err, ERROR_INPUT, "a field is missing or malformed");
}

static int compare_order(const void *left, const void *right)
{
    const struct repository *a = left, *b = right;
    return a->order == b->order ? strcmp(a->alias, b->alias)
                                : (a->order > b->order) - (a->order < b->order);
}

bool repositories_read(const struct sysroot *sysroot, struct repositories *repositories,
                       struct error *err)
{
    struct arena *arena = sysroot->arena;
    struct strings names;
    *repositories = (struct repositories){0};
    if (!file_list_directory(arena, directory(sysroot), &names, err))
        return false;
    FOR_EACH (name, names) {
        if (!text_ends(name, SUFFIX) || name[0] == '.')
            continue;
        struct repository *repository =
            NEW_WITH(arena, struct repository,
                     .alias = text_slice(arena, name, strlen(name) - strlen(SUFFIX)));
        const char *path = config_path(sysroot, repository->alias);
        struct buffer bytes = {0};
        if (!file_read(arena, path, LARGEST_CONFIG, &bytes, err))
            return false;
        if (!parse(arena, text_from_bytes(arena, bytes.data, bytes.size), repository, err))
            return error_wrap_with_hint(err, CAUSE("%s", path),
                                        HINT("run `pkgtool repo remove %s`, then add it again",
                                             text_shell_quote(arena, repository->alias)));
        repository->medium.location =
            repository_copy_rebase(sysroot, repository->alias, repository->medium.location);
        LIST_ADD(arena, *repositories, repository);
    }
    LIST_SORT(*repositories, compare_order);
    return true;
}

struct repository *repositories_find(struct repositories repositories, const char *alias)
{
    return LIST_FIND(repository, repositories, text_equal(repository->alias, alias));
}

bool repository_open(const struct sysroot *sysroot, struct repository_policy policy,
                     struct repository *repository, struct index *index, struct error *err)
{
    struct arena *arena = sysroot->arena;
    const char *alias = repository->alias, *title = text_format(arena, "'%s'", alias);
    struct acceptor acceptor = {.arena = arena,
                                .events = sysroot->events,
                                .allows_expired = policy.allows_expired,
                                .title = title,
                                .source = title,
                                .older = text_format(arena, "is an old copy of '%s'", alias)};
    if (index_accept(&acceptor, &repository->medium, &repository->pinned, index, err)) {
        repository->never = stanza_get(index->release, FIELD_NEVER);
        return true;
    }
    if (acceptor.refusal == REFUSED_KEY || acceptor.refusal == REFUSED_REVOKED)
        return error_hint(err,
                          "nothing from it is used; check that `repo-builder key show` prints %s "
                          "on the machine that built it, and copy it again from there",
                          strings_join(arena, repository->pinned.trust.fingerprints, " or "));
    if (acceptor.refusal == REFUSED_NAME)
        return error_hint(err, "add it under another name, or first run `pkgtool repo remove %s`",
                          alias);
    if (acceptor.refusal == REFUSED_OLD || acceptor.refusal == REFUSED_FORK)
        return error_hint(
            err, "use the newest copy; `pkgtool repo reset %s` makes this one acceptable", alias);
    return false;
}

bool repository_write(const struct sysroot *sysroot, const struct repository *repository,
                      struct error *err)
{
    struct arena *arena = sysroot->arena;
    const struct field fields[] = {
        {.name = "Format", .value = text_format(arena, "%d", CONFIG_FORMAT)},
        {.name = "Location", .value = repository->medium.location},
        {.name = "CA-File", .value = repository->medium.http.ca_file},
        {.name = "Proxy", .value = repository->medium.http.proxy},
        {.name = "Order", .value = text_format(arena, "%" PRIu64, repository->order)},
        {.name = "Fingerprints",
         .value = strings_join(arena, repository->pinned.trust.fingerprints, " ")},
        {.name = "Revoked", .value = strings_join(arena, repository->pinned.revoked, " ")},
        {.name = "Signed-At",
         .value = text_format(arena, "%" PRIu64, repository->pinned.signed_at)},
        {.name = "Signed-Name", .value = repository->pinned.name},
        {.name = "Serial", .value = text_format(arena, "%" PRIu64, repository->pinned.serial)},
        {.name = "Release-SHA256", .value = repository->pinned.release_sha256},
        {.name = "Never", .value = repository->never},
        {.name = "Group", .value = repository->group},
        {.name = "Keys", .value = keys_to_field(arena, repository->pinned.trust.keys)},
    };
    const char *text = stanza_text(arena, stanza_of(arena, fields, COUNT_OF(fields)));
    const char *path = config_path(sysroot, repository->alias);
    return file_holds(path, text, strlen(text)) || disk_put_file(path, text, strlen(text), err);
}

bool repository_unknown(const char *alias, struct error *err)
{
    return error_fail(err, ERROR_UNSATISFIABLE, CAUSE("there is no repository called '%s'", alias),
                      HINT("`pkgtool repo list` shows them"));
}

bool repository_check_known(const struct sysroot *sysroot, const char *alias, struct error *err)
{
    return file_type(config_path(sysroot, alias)) != FILE_ABSENT || repository_unknown(alias, err);
}

bool repository_delete(const struct sysroot *sysroot, const char *alias, struct error *err)
{
    if (!disk_remove(config_path(sysroot, alias), err) || !disk_sync(directory(sysroot), err))
        return false;
    return disk_remove_tree(repository_copy_path(sysroot, alias), err);
}
