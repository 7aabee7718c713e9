#include "common/package/cargo.h"

#include "common/base/path.h"
#include "common/base/text.h"
#include "common/package/repository_layout.h"
#include "common/package/version.h"
#include "common/stream/digest.h"

#include <inttypes.h>
#include <string.h>

#define FIELD_KIND FIELD_PREFIX "Kind"
#define FIELD_GROUP FIELD_PREFIX "Group"
#define FIELD_PATH FIELD_PREFIX "Path"
#define FIELD_EXECUTABLE FIELD_PREFIX "Executable"

enum { LONGEST_NAME = 100 };

static const char *const kind_names[] = {"unknown", "deb", "rpm", "file"};

const char *cargo_kind_name(enum cargo_kind kind)
{
    return kind_names[kind];
}

bool cargo_is_package(const struct cargo *cargo)
{
    return cargo->kind == CARGO_DEB || cargo->kind == CARGO_RPM;
}

/* None can be taken for an option, or lead out of a folder. */
static bool is_name_of(const char *text, const char *signs)
{
    SCRATCH_ARENA(scratch);
    return text &&
           text_made_of(text, text_format(scratch, LOWER_CASE UPPER_CASE DIGITS "%s", signs)) &&
           !strchr(signs, *text) && strlen(text) <= LONGEST_NAME;
}

bool cargo_group_is_valid(const char *name)
{
    return is_name_of(name, "._+-");
}

static const char *flaw_of(struct arena *arena, const struct cargo *cargo)
{
    if (!digest_is_sha256(cargo->file.sha256) || !cargo->file.name ||
        !path_is_clean(cargo->file.name))
        return "its hash or its file's name";
    if (!cargo_group_is_valid(cargo->group))
        return "the name of its section or set";
    if (cargo->kind == CARGO_FILE)
        return cargo->name && path_is_clean(cargo->name) &&
                       text_equal(cargo->name, text_trim(arena, cargo->name))
                   ? NULL
                   : "its path";
    if (cargo->kind != CARGO_UNKNOWN &&
        (!is_name_of(cargo->name, "._+-") || !is_name_of(cargo->version, "._+-~^:") ||
         !is_name_of(cargo->architecture, "_-")))
        return "its name, version or architecture";
    return NULL;
}

static bool check(struct arena *arena, const struct cargo *cargo, struct error *err)
{
    const char *flaw = flaw_of(arena, cargo);
    return !flaw || error_set(err, ERROR_INPUT, "'%.200s' cannot be carried: %s is not valid",
                              text_or(cargo->name, ""), flaw);
}

struct cargo *cargo_of_stanza(struct arena *arena, enum cargo_kind kind, struct stanza *stanza)
{
    struct cargo *cargo = NEW(arena, struct cargo);
    *cargo = (struct cargo){
        .kind = kind,
        .group = stanza_get(stanza, FIELD_GROUP),
        .name = stanza_get(stanza, kind == CARGO_FILE ? FIELD_PATH : "Package"),
        .version = stanza_get(stanza, "Version"),
        .architecture = stanza_get(stanza, "Architecture"),
        .executable = text_equal(stanza_get(stanza, FIELD_EXECUTABLE), "yes"),
        .file = {.name = stanza_get(stanza, "Filename"), .sha256 = stanza_get(stanza, "SHA256")},
        .stanza = stanza};
    text_to_number(stanza_get(stanza, "Size"), &cargo->file.size);
    return cargo;
}

struct cargo *cargo_of_package(struct arena *arena, const struct package *package)
{
    struct cargo *cargo = cargo_of_stanza(arena, CARGO_DEB, package->stanza);
    cargo->medium = package->medium;
    cargo->not_carried = package->not_carried;
    return cargo;
}

bool cargo_parse(struct arena *arena, const char *text, size_t size, struct cargo_list *list,
                 struct error *err)
{
    struct stanzas stanzas;
    if (!deb822_parse(arena, text, size, &stanzas, err))
        return false;
    FOR_EACH (stanza, stanzas) {
        enum cargo_kind kind = CARGO_FILE;
        while (kind && !text_equal(stanza_get(stanza, FIELD_KIND), kind_names[kind]))
            kind--;
        struct cargo *cargo = cargo_of_stanza(arena, kind, stanza);
        if (!check(arena, cargo, err))
            return false;
        LIST_ADD(arena, *list, cargo);
    }
    return true;
}

char *cargo_text(struct arena *arena, struct cargo_list list)
{
    struct buffer text = buffer_new(arena);
    FOR_EACH (cargo, list) {
        stanza_write(cargo->stanza, &text);
        buffer_append(&text, "\n", 1);
    }
    return text.data;
}

static const char *file_name(struct arena *arena, const struct cargo *cargo)
{
    if (cargo->kind == CARGO_FILE)
        return path_join(arena, FILES_DIRECTORY, text_or(cargo->file.sha256, ""));
    if (stanza_get(cargo->stanza, FIELD_PREFIX "List-SHA256"))
        return cargo->file.name;
    return text_format(arena,
                       cargo->kind == CARGO_DEB
                           ? HOST_DIRECTORY "/%s/" POOL_DIRECTORY "/%s_%s_%s.deb"
                           : HOST_DIRECTORY "/%s/" POOL_DIRECTORY "/%s-%s.%s.rpm",
                       cargo->group, text_or(cargo->name, ""),
                       text_replace(arena, text_or(cargo->version, ""), ":", "_"),
                       text_or(cargo->architecture, ""));
}

bool cargo_place(struct arena *arena, const struct cargo *from, const char *group,
                 struct cargo **placed, struct error *err)
{
    struct cargo *cargo = *placed = NEW(arena, struct cargo);
    *cargo = *from;
    cargo->group = group;
    cargo->file.name = file_name(arena, cargo);
    cargo->stanza = NEW(arena, struct stanza);
    if (from->stanza)
        FOR_EACH (field, *from->stanza)
            if (!text_starts(field->name, FIELD_PREFIX) || text_equal(field->name, FIELD_SIGNED_BY))
                stanza_set(arena, cargo->stanza, field->name, field->value);
    const struct field fields[] = {
        {FIELD_KIND, kind_names[cargo->kind]},
        {FIELD_GROUP, group},
        {FIELD_PATH, cargo->kind == CARGO_FILE ? cargo->name : NULL},
        {FIELD_EXECUTABLE, cargo->executable ? "yes" : NULL},
        {"Filename", cargo->file.name},
        {"Size", text_format(arena, "%" PRIu64, cargo->file.size)},
        {"SHA256", cargo->file.sha256},
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        stanza_set(arena, cargo->stanza, fields[i].name, fields[i].value);
    return check(arena, cargo, err);
}

int cargo_compare(const void *left, const void *right)
{
    const struct cargo *a = left, *b = right;
    int order = strcmp(text_or(a->group, ""), text_or(b->group, ""));
    if (!order)
        order = strcmp(text_or(a->name, ""), text_or(b->name, ""));
    if (!order)
        order = version_compare(text_or(a->version, "0"), text_or(b->version, "0"));
    return order ? order : strcmp(text_or(a->file.name, ""), text_or(b->file.name, ""));
}

char *cargo_label(struct arena *arena, const struct cargo *cargo)
{
    return cargo->version ? text_format(arena, "%s %s", cargo->name, cargo->version)
                          : text_copy(arena, cargo->name);
}

uint64_t cargo_bytes(struct cargo_list list)
{
    uint64_t bytes = 0;
    FOR_EACH (cargo, list)
        bytes += cargo->file.size;
    return bytes;
}

struct cargo_list cargo_carried(struct arena *arena, struct cargo_list list)
{
    struct cargo_list carried = {0};
    FOR_EACH (cargo, list)
        if (!cargo->not_carried)
            LIST_ADD(arena, carried, cargo);
    return carried;
}

static bool is_of(const struct cargo *cargo, bool files)
{
    return cargo->group && (files ? cargo->kind == CARGO_FILE : cargo_is_package(cargo));
}

struct strings cargo_groups(struct arena *arena, struct cargo_list list, bool of_files)
{
    struct strings groups = {0};
    FOR_EACH (cargo, list)
        if (is_of(cargo, of_files))
            strings_add_once(arena, &groups, cargo->group);
    strings_sort(groups);
    return groups;
}

struct cargo_list cargo_in_group(struct arena *arena, struct cargo_list list, bool of_files,
                                 const char *group)
{
    struct cargo_list members = {0};
    FOR_EACH (cargo, list)
        if (is_of(cargo, of_files) && text_equal(cargo->group, group))
            LIST_ADD(arena, members, cargo);
    return members;
}

json_t *cargo_json(const struct cargo *cargo)
{
    json_t *object = json_object();
    json_set_text(object, "name", cargo->name);
    if (cargo_is_package(cargo)) {
        json_set_text(object, "version", cargo->version);
        json_set_text(object, "architecture", cargo->architecture);
        json_set_text(object, "format", kind_names[cargo->kind]);
    }
    json_set_text(object, cargo_is_package(cargo) ? "section" : "set", cargo->group);
    json_set_text(object, "filename", cargo->file.name);
    json_set_text(object, "sha256", cargo->file.sha256);
    json_object_set_new(object, "size", json_integer((json_int_t)cargo->file.size));
    return object;
}

bool rpm_file_is_recorded(const char *path)
{
    enum { MOST_SLASHES = 5 };
    static const char *const left_out[] = {
        "/usr/share/doc/",      "/usr/share/man/",      "/usr/share/info/", "/usr/share/locale/",
        "/usr/share/licenses/", "/usr/share/zoneinfo/", "/usr/src/",        "/usr/lib/.build-id/",
        "/usr/lib/firmware/",   "/usr/lib/modules/",    "/lib/modules/"};
    unsigned slashes = 0;
    for (size_t i = 0; i < COUNT_OF(left_out); i++)
        if (text_starts(path, left_out[i]))
            return false;
    for (const char *at = path; *at; at++)
        slashes += *at == '/';
    return !text_has_control(path) && (slashes <= MOST_SLASHES || strstr(path, "bin/"));
}
