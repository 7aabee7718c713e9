#include "repo-builder/repo/add_cargo.h"

#include "common/base/path.h"
#include "common/system/doubt.h"

#include <errno.h>
#include <string.h>

/* A package's file name counts without regard to case, as on a FAT stick. */
static const char *key_of(struct arena *arena, const struct cargo *cargo)
{
    return cargo->kind == CARGO_FILE
               ? text_format(arena, "set %s/%s", cargo->group, cargo->name)
               : text_format(arena, "%s %s", cargo->group, text_lower(arena, cargo->file.name));
}

static bool clash(struct arena *arena, const struct staged_cargo *staged, struct error *err)
{
    const struct cargo *cargo = staged->cargo;
    bool is_file = cargo->kind == CARGO_FILE;
    return error_fail(err, ERROR_INPUT,
                      CAUSE("%s: %s already has a different %s", staged->label, cargo->group,
                            cargo_label(arena, cargo)),
                      HINT("one name stands for one file; leave one out, or first run "
                           "`repo-builder remove REPO --%s %s`",
                           is_file ? "files" : "host", is_file ? cargo->group : cargo->name));
}

/* A later fetch may have learnt of a file that something needs, or of the vendor's key. */
static bool knows_more(const struct cargo *fresh, const struct cargo *known)
{
    return strlen(text_or(stanza_get(fresh->stanza, "Provides"), "")) >
               strlen(text_or(stanza_get(known->stanza, "Provides"), "")) ||
           (stanza_get(fresh->stanza, FIELD_SIGNED_BY) &&
            !stanza_get(known->stanza, FIELD_SIGNED_BY));
}

static bool is_damaged(const struct repo *repo, const struct cargo *known)
{
    struct error damage;
    DOUBT_TOLERATE(EIO);
    if (medium_check(&repo->medium, known->file, NULL, &damage))
        return false;
    event_note(repo->events, "%s; it is put back", damage.message);
    return true;
}

/* `get` could not write a file and a folder of one name. */
static bool check_paths(struct arena *arena, struct cargo_list list, const struct map *by_key,
                        struct error *err)
{
    FOR_EACH (cargo, list) {
        struct cargo parent = *cargo;
        while (cargo->kind == CARGO_FILE && *(parent.name = path_parent(arena, parent.name)))
            if (map_get(by_key, key_of(arena, &parent)))
                return error_fail(err, ERROR_INPUT,
                                  CAUSE("%s would be both a file and a folder in the set %s",
                                        parent.name, cargo->group),
                                  HINT("rename one of them, or use another set"));
    }
    return true;
}

static bool merge(const struct repo *repo, struct contents *contents,
                  struct staged_cargo_list staged, struct cargo_list *added, struct error *err)
{
    struct arena *arena = repo->arena;
    struct map by_key = {0}, is_fresh = {0};
    for (size_t i = 0; i < contents->cargo.count; i++) { /* repo->cargo stays as it was signed */
        struct cargo *copy = NEW(arena, struct cargo);
        *copy = *contents->cargo.items[i];
        contents->cargo.items[i] = copy;
        map_put(arena, &by_key, key_of(arena, copy), copy);
    }
    FOR_EACH (one, staged) {
        const char *key = key_of(arena, one->cargo);
        struct cargo *known = map_get(&by_key, key);
        bool is_same = known && text_equal(known->file.sha256, one->cargo->file.sha256);
        if (known && !is_same && one->path)
            return clash(arena, one, err);
        if (is_same && (map_get(&is_fresh, key) || (!knows_more(one->cargo, known) &&
                                                    !(one->path && is_damaged(repo, known)))))
            continue;
        if (known) {
            *known = *one->cargo;
        } else {
            LIST_ADD(arena, contents->cargo, one->cargo);
            map_put(arena, &by_key, key, one->cargo);
        }
        map_put(arena, &is_fresh, key, one);
        LIST_ADD(arena, contents->staged_cargo, one);
        LIST_ADD(arena, *added, one->cargo);
    }
    return check_paths(arena, contents->cargo, &by_key, err);
}

bool repo_add_cargo(struct repo *repo, struct contents *contents, struct staged_cargo_list staged,
                    struct cargo_list *added, struct error *err)
{
    if (!merge(repo, contents, staged, added, err))
        return false;
    if (contents->staged.count || added->count || !repo->index.serial ||
        repo->valid_days != repo->index.valid_days)
        return repo_publish(repo, contents, err);
    return repo->dry_run || (repo_ensure_key(repo, err) && repo_tidy(repo, err));
}
