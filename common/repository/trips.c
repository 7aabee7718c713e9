#include "common/repository/trips.h"

#include "common/base/path.h"

#include <inttypes.h>
#include <string.h>

static const char *lines_field(struct arena *arena, struct strings lines)
{
    return lines.count ? text_format(arena, "\n %s", strings_join(arena, lines, "\n ")) : NULL;
}

static const char *files_field(struct arena *arena, struct signed_files files)
{
    return lines_field(arena, LIST_TEXTS(arena, file, files,
                                         text_format(arena, "%s %" PRIu64 " %s", file->sha256,
                                                     file->size, file->name)));
}

char *trips_text(struct arena *arena, struct trips trips)
{
    struct buffer text = buffer_new(arena);
    FOR_EACH (trip, trips) {
        const struct field fields[] = {
            {"Trip", text_format(arena, "%" PRIu64, trip->number)},
            {"Serial", text_format(arena, "%" PRIu64, trip->serial)},
            {"Time", trip->time},
            {"User", trip->user},
            {"Note", trip->note},
            {"For-Mirror", trip->is_for_mirror ? "yes" : NULL},
            {"Changes", lines_field(arena, trip->changes)},
            {"Files", files_field(arena, trip->files)},
            {"Compact", files_field(arena, trip->compact)},
        };
        stanza_write(stanza_of(arena, fields, COUNT_OF(fields)), &text);
        buffer_printf(&text, "\n");
    }
    return text.data;
}

static bool parse_files(struct arena *arena, const char *field, struct signed_files *files)
{
    FOR_EACH (line, strings_split(arena, field, "\n")) {
        const struct strings words = strings_split(arena, line, " ");
        uint64_t size = 0;
        if (words.count != 3 || !digest_is_sha256(words.items[0]) ||
            !text_to_number(words.items[1], &size) || !path_is_clean(words.items[2]))
            return false;
        LIST_ADD_NEW(arena, *files, .name = words.items[2], .sha256 = words.items[0], .size = size);
    }
    return true;
}

static bool parse_trip(struct arena *arena, const struct stanza *stanza, struct trip *trip)
{
    *trip = (struct trip){.time = stanza_get(stanza, "Time"),
                          .user = stanza_get(stanza, "User"),
                          .note = stanza_get(stanza, "Note"),
                          .is_for_mirror = text_equal(stanza_get(stanza, "For-Mirror"), "yes"),
                          .changes =
                              LIST_TEXTS(arena, line,
                                         strings_split(arena, stanza_get(stanza, "Changes"), "\n"),
                                         text_trim(arena, line))};
    return parse_files(arena, stanza_get(stanza, "Files"), &trip->files) &&
           parse_files(arena, stanza_get(stanza, "Compact"), &trip->compact) &&
           text_to_number(stanza_get(stanza, "Trip"), &trip->number) &&
           text_to_number(stanza_get(stanza, "Serial"), &trip->serial) && trip->time && trip->user;
}

bool trips_parse(struct arena *arena, const char *text, struct trips *trips, struct error *err)
{
    struct stanzas stanzas;
    *trips = (struct trips){0};
    if (!deb822_parse(arena, text, strlen(text), &stanzas, err))
        return false;
    FOR_EACH (stanza, stanzas) {
        struct trip *trip = NEW(arena, struct trip);
        if (!parse_trip(arena, stanza, trip))
            return error_set(err, ERROR_INPUT, "the record of a trip is malformed");
        LIST_ADD(arena, *trips, trip);
    }
    return true;
}

struct trip *trips_latest(struct trips trips)
{
    return trips.count ? trips.items[trips.count - 1] : NULL;
}

struct signed_files trip_contents(struct arena *arena, const struct trip *trip)
{
    struct signed_files files =
        LIST_WHERE(arena, file, trip->files, !path_below(file->name, DELTAS_DIRECTORY));
    LIST_ADD_ALL(arena, files, trip->compact);
    return files;
}

json_t *trip_json(const struct trip *trip)
{
    return json_pack("{s:I, s:o, s:o, s:o, s:o}", "number", (json_int_t)trip->number, "time",
                     json_text(trip->time), "user", json_text(trip->user), "note",
                     json_text(trip->note), "changes", json_texts(trip->changes));
}

static bool unreadable(const struct index *index, const char *name, struct error *err)
{
    return error_wrap_with_hint(err, CAUSE("%s of %s", name, index->medium.location),
                                HINT("use a release as new as the repo-builder that wrote it"));
}

bool index_read_trips(struct arena *arena, const struct index *index, struct trips *trips,
                      struct error *err)
{
    struct buffer text;
    return index_read_listed(arena, index, TRIPS_FILE, &text, err) &&
           (trips_parse(arena, text_or(text.data, ""), trips, err) ||
            unreadable(index, TRIPS_FILE, err));
}

bool index_read_site(struct arena *arena, const struct index *index, struct group_locks *groups,
                     struct error *err)
{
    struct buffer text;
    *groups = (struct group_locks){0};
    return index_read_listed(arena, index, SITE_LOCK_FILE, &text, err) &&
           (!text.data || site_lock_parse(arena, text.data, groups, err) ||
            unreadable(index, SITE_LOCK_FILE, err));
}

void inventory_add_locked(struct inventory *inventory, const struct index *index,
                          const struct world *lock)
{
    struct arena *arena = inventory->arena;
    struct map hashes = {0};
    struct strings sets = LIST_TEXTS(arena, set, lock->extras.sets, set->name);
    FOR_EACH (state, lock->toolkits)
        FOR_EACH (package, state->packages)
            map_add(arena, &hashes, package->sha256);
    FOR_EACH (package, lock->extras.host_packages)
        map_add(arena, &hashes, package->file.sha256);
    if (lock->extras.runfile)
        map_add(arena, &hashes, lock->extras.runfile->sha256);
    FOR_EACH (pin, lock->venvs) {
        const struct venv *found = LIST_FIND(
            venv, venvs_of_sets(arena, index->artifacts, pin->name), venv_pin_accepts(pin, venv));
        if (found)
            LIST_ADD(arena, sets, found->set);
    }
    FOR_EACH (package, index->packages)
        if (map_get(&hashes, package->sha256) && !inventory_find(inventory, package->filename))
            inventory_add_package(inventory, package);
    FOR_EACH (artifact, index->artifacts)
        if ((artifact->kind == ARTIFACT_FILE ? strings_contain(sets, artifact->group)
                                             : map_get(&hashes, artifact->file.sha256) != NULL) &&
            !LIST_HAS(inventory->artifacts, artifact))
            inventory_add_artifact(inventory, artifact);
}
