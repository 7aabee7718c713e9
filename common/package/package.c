#include "common/package/package.h"

#include "common/base/path.h"
#include "common/package/version.h"
#include "common/stream/digest.h"

#include <inttypes.h>
#include <string.h>

static const char *const role_names[] = {"other",   "runtime",   "dev",     "headers", "static",
                                         "samples", "component", "toolkit", "patch"};

static bool is_word(const char *text)
{
    return text_made_of(text, LOWER_CASE DIGITS "-_");
}

static bool is_cuda_version(const char *text)
{
    return version_is_dotted(text, 1, 2);
}

static const struct text_field {
    const char *name;
    size_t offset;
    bool required;
    bool (*is_valid)(const char *text);
} text_fields[] = {
#define AT(member) offsetof(struct package, member)
    {"Package", AT(name), true, package_name_is_valid},
    {"Version", AT(version), true, version_is_valid},
    {"Architecture", AT(architecture), true, is_word},
    {"Depends", AT(depends), false, NULL},
    {"Pre-Depends", AT(pre_depends), false, NULL},
    {"Conflicts", AT(conflicts), false, NULL},
    {"Breaks", AT(breaks), false, NULL},
    {"Provides", AT(provides), false, NULL},
    {"Filename", AT(filename), true, path_is_clean},
    {"SHA256", AT(sha256), true, digest_is_sha256},
    {FIELD_PREFIX "Family", AT(family), true, is_word},
    {FIELD_PREFIX "Upstream", AT(upstream), true, version_is_valid},
    {FIELD_PREFIX "Variant", AT(variant), false, is_word},
    {FIELD_PREFIX "Cuda-Built", AT(cuda_built), false, is_cuda_version},
    {FIELD_PREFIX "Cuda-Suits", AT(cuda_suits), false, is_cuda_version},
    {FIELD_PREFIX "Apt-Only", AT(apt_only), false, NULL},
    {FIELD_PREFIX "Sonames", AT(sonames), false, NULL},
    {FIELD_PREFIX "Claims", AT(claims), false, NULL},
    {FIELD_PREFIX "Needs", AT(needs), false, NULL},
    {FIELD_PREFIX "Gpu-Code", AT(gpu_code), false, NULL},
    {FIELD_PREFIX "List-SHA256", AT(list_sha256), true, digest_is_sha256},
    {FIELD_PREFIX "Download", AT(download), false, NULL},
    {FIELD_PREFIX "Download-SHA256", AT(download_sha256), false, digest_is_sha256},
    {FIELD_PREFIX "Licence", AT(licence), false, NULL},
#undef AT
};

static const char **member(struct package *package, const struct text_field *field)
{
    return (const char **)((char *)package + field->offset);
}

const char *role_name(enum role role)
{
    return role_names[role];
}

enum role role_from_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(role_names); i++)
        if (text_equal(name, role_names[i]))
            return (enum role)i;
    return ROLE_OTHER;
}

static bool read_fields(struct package *package, struct error *err)
{
    const struct stanza *stanza = package->stanza;
    for (size_t i = 0; i < COUNT_OF(text_fields); i++) {
        const struct text_field *field = &text_fields[i];
        const char *value = stanza_get(stanza, field->name);
        if (!value && field->required)
            return error_set(err, ERROR_INPUT, "the field %s is missing", field->name);
        if (value && field->is_valid && !field->is_valid(value))
            return error_set(err, ERROR_INPUT, "'%.200s' is not a valid %s", value, field->name);
        *member(package, field) = value;
    }
    if (!text_to_number(stanza_get(stanza, "Size"), &package->size) ||
        !text_to_number(stanza_get(stanza, FIELD_PREFIX "Unpacked-Size"), &package->unpacked_size))
        return error_set(err, ERROR_INPUT, "a size is missing or is not a number");
    package->role = role_from_name(stanza_get(stanza, FIELD_PREFIX "Role"));
    package->converted = text_equal(stanza_get(stanza, FIELD_PREFIX "Converted"), "yes");
    return true;
}

bool package_from_stanza(struct arena *arena, struct stanza *stanza, struct package **package,
                         struct error *err)
{
    *package = NEW(arena, struct package);
    (*package)->stanza = stanza;
    return read_fields(*package, err) ||
           error_wrap(err, "the record of %.100s",
                      text_or(stanza_get(stanza, "Package"), "a package"));
}

bool package_seal(struct arena *arena, struct package *package, struct error *err)
{
    if (!package->stanza)
        package->stanza = NEW(arena, struct stanza);
    struct stanza *stanza = package->stanza;
    stanza_set(arena, stanza, "Package", package->name);
    stanza_set(arena, stanza, "Size", text_format(arena, "%" PRIu64, package->size));
    for (size_t i = 0; i < COUNT_OF(text_fields); i++)
        stanza_set(arena, stanza, text_fields[i].name, *member(package, &text_fields[i]));
    stanza_set(arena, stanza, FIELD_PREFIX "Role", role_name(package->role));
    stanza_set(arena, stanza, FIELD_PREFIX "Converted", package->converted ? "yes" : NULL);
    stanza_set(arena, stanza, FIELD_PREFIX "Unpacked-Size",
               text_format(arena, "%" PRIu64, package->unpacked_size));
    return read_fields(package, err);
}

bool packages_parse(struct arena *arena, const char *text, size_t size, struct packages *packages,
                    struct error *err)
{
    struct stanzas stanzas;
    if (!deb822_parse(arena, text, size, &stanzas, err))
        return false;
    FOR_EACH (stanza, stanzas) {
        struct package *package = NULL;
        if (!package_from_stanza(arena, stanza, &package, err))
            return false;
        LIST_ADD(arena, *packages, package);
    }
    return true;
}

char *packages_text(struct arena *arena, struct packages packages)
{
    struct buffer text = buffer_new(arena);
    FOR_EACH (package, packages) {
        stanza_write(package->stanza, &text);
        buffer_append(&text, "\n", 1);
    }
    return text.data;
}

uint64_t packages_bytes(struct packages packages)
{
    uint64_t bytes = 0;
    FOR_EACH (package, packages)
        bytes += package->size;
    return bytes;
}

bool package_suits_toolkit(const struct package *package, const char *toolkit)
{
    return !package->cuda_suits || version_starts_with(toolkit, package->cuda_suits);
}

int package_compare(const void *left, const void *right)
{
    const struct package *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    if (!order)
        order = version_compare(a->version, b->version);
    return order ? order : strcmp(a->architecture, b->architecture);
}

struct package *packages_find_same(struct packages packages, const struct package *package)
{
    FOR_EACH (other, packages)
        if (other == package || strcmp(other->sha256, package->sha256) == 0)
            return other;
    return NULL;
}

char *package_label(struct arena *arena, const struct package *package)
{
    return text_format(arena, "%s %s", package->name, package->version);
}

char *package_list_path(struct arena *arena, const struct package *package)
{
    return path_join(arena, "lists", package->list_sha256);
}

json_t *package_json(const struct package *package, const char *toolkit)
{
    json_t *object = json_object();
    json_set_text(object, "name", package->name);
    json_set_text(object, "version", package->version);
    json_set_text(object, "family", package->family);
    json_set_text(object, "upstream", package->upstream);
    if (toolkit)
        json_set_text(object, "toolkit", toolkit);
    json_set_text(object, "architecture", package->architecture);
    json_set_text(object, "role", role_name(package->role));
    json_set_text(object, "built_for_cuda", package->cuda_built);
    json_set_text(object, "suits_cuda", package->cuda_suits);
    json_set_text(object, "filename", package->filename);
    json_set_text(object, "sha256", package->sha256);
    json_object_set_new(object, "size", json_integer((json_int_t)package->size));
    json_object_set_new(object, "unpacked_size", json_integer((json_int_t)package->unpacked_size));
    return object;
}
