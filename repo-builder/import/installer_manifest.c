#include "repo-builder/import/installer_manifest.h"

#include "common/base/path.h"
#include "common/base/text.h"
#include "repo-builder/input/xml_line.h"

#include <expat.h>
#include <fnmatch.h>
#include <string.h>

enum { DEEPEST_PACKAGE = 32, MOST_RULES = 2000 };

/* An open <package>. Its paths may follow its files, so they are filled in when it closes. */
struct scope {
    const char *build_path, *install_directory;
    struct installer_manifest own;
};

struct reading {
    struct arena *arena;
    XML_Parser parser;
    struct installer_manifest *manifest;
    struct scope scopes[DEEPEST_PACKAGE];
    size_t depth, rules;
    struct buffer text;
    const char *directory, *description; /* attributes of the open element */
};

static const char *clean_or_empty(struct arena *arena, const char *path)
{
    const char *clean = path ? path_clean(arena, path) : NULL;
    return clean && !text_has_control(clean) ? clean : "";
}

static void start_element(void *context, const char *name, const char **attributes)
{
    struct reading *reading = context;
    reading->text.size = 0;
    reading->text.data[0] = '\0';
    reading->directory = reading->description = NULL;
    for (; attributes[0]; attributes += 2) {
        if (text_equal(attributes[0], "dir") || text_equal(attributes[0], "subdir"))
            reading->directory = text_copy(reading->arena, attributes[1]);
        if (text_equal(attributes[0], "description"))
            reading->description = text_copy(reading->arena, attributes[1]);
    }
    if (!text_equal(name, "package"))
        return;
    if (reading->depth + 1 == DEEPEST_PACKAGE) {
        XML_StopParser(reading->parser, XML_FALSE);
        return;
    }
    const struct scope *outer = &reading->scopes[reading->depth++];
    reading->scopes[reading->depth] = (struct scope){.build_path = outer->build_path,
                                                     .install_directory = outer->install_directory};
}

static void add_text(void *context, const char *text, int length)
{
    buffer_append(&((struct reading *)context)->text, text, (size_t)length);
}

static void close_package(struct reading *reading)
{
    struct scope *scope = &reading->scopes[reading->depth--];
    FOR_EACH (placement, scope->own.placements) {
        placement->build_path = scope->build_path;
        placement->destination =
            path_join(reading->arena, scope->install_directory, placement->destination);
        if (*placement->destination && *placement->build_path)
            LIST_ADD(reading->arena, reading->manifest->placements, placement);
    }
    FOR_EACH (file, scope->own.pkg_config_files) {
        file->build_path = scope->build_path;
        LIST_ADD(reading->arena, reading->manifest->pkg_config_files, file);
    }
}

static void end_element(void *context, const char *name)
{
    struct reading *reading = context;
    struct arena *arena = reading->arena;
    struct scope *scope = &reading->scopes[reading->depth];
    const char *text = text_trim(arena, reading->text.data);
    if (text_equal(name, "package") && reading->depth) {
        close_package(reading);
    } else if (text_equal(name, "buildPath")) {
        scope->build_path = clean_or_empty(arena, text);
    } else if (text_equal(name, "installPath")) {
        scope->install_directory =
            clean_or_empty(arena, text_capture(arena, text, "^/usr/local/cuda[^/]*/(.*)$"));
    } else if (text_equal(name, "file")) {
        /* The patterns are regular expressions, but use only what a glob can say. */
        const char *glob = text_replace(arena, text_replace(arena, text, ".*", "*"), "\\.", ".");
        struct placement *placement = NEW(arena, struct placement);
        *placement = (struct placement){.build_path = NULL,
                                        .pattern = clean_or_empty(arena, glob),
                                        .destination = clean_or_empty(arena, reading->directory)};
        LIST_ADD(arena, scope->own.placements, placement);
        reading->rules++;
    } else if (text_equal(name, "pcfile") && text_glob(text, "?*-?*.pc") &&
               text_made_of(text, LOWER_CASE UPPER_CASE DIGITS "._-")) {
        struct pkg_config_file *file = NEW(arena, struct pkg_config_file);
        *file = (struct pkg_config_file){.build_path = NULL,
                                         .name = text,
                                         .description = text_or(reading->description, ""),
                                         .subdirectory = clean_or_empty(arena, reading->directory)};
        LIST_ADD(arena, scope->own.pkg_config_files, file);
        reading->rules++;
    }
    if (reading->rules > MOST_RULES)
        XML_StopParser(reading->parser, XML_FALSE);
}

/* Entities could expand without bound, and a manifest has no use for them. */
static void refuse_doctype(void *context, const char *name, const char *system_id,
                           const char *public_id, int has_internal_subset)
{
    (void)name, (void)system_id, (void)public_id;
    if (has_internal_subset)
        XML_StopParser(((struct reading *)context)->parser, XML_FALSE);
}

bool installer_manifest_parse(struct arena *arena, const char *text,
                              struct installer_manifest *manifest, struct error *err)
{
    XML_Parser parser = XML_ParserCreate("UTF-8");
    if (!parser)
        return error_set(err, ERROR_SYSTEM, "cannot start the XML parser");
    struct reading reading = {.arena = arena,
                              .parser = parser,
                              .manifest = manifest,
                              .scopes = {{"", ""}},
                              .text = buffer_new(arena)};
    XML_SetUserData(parser, &reading);
    XML_SetElementHandler(parser, start_element, end_element);
    XML_SetCharacterDataHandler(parser, add_text);
    XML_SetStartDoctypeDeclHandler(parser, refuse_doctype);
    text = text_trim(arena, text);
    bool ok = XML_Parse(parser, text, (int)strlen(text), XML_TRUE) == XML_STATUS_OK;
    if (!ok && XML_GetErrorCode(parser) == XML_ERROR_ABORTED) {
        *manifest = (struct installer_manifest){.is_unread = true};
        ok = true;
    } else if (!ok) {
        error_record(err, ERROR_INPUT, "its XML manifest is damaged at line %lu: %s",
                     xml_line(parser), XML_ErrorString(XML_GetErrorCode(parser)));
    }
    XML_ParserFree(parser);
    return ok;
}

const char *installer_manifest_place(struct arena *arena, const struct installer_manifest *manifest,
                                     const char *path)
{
    FOR_EACH (placement, manifest->placements) {
        const char *rest = path_below(path, placement->build_path);
        if (rest && fnmatch(placement->pattern, rest, FNM_LEADING_DIR) == 0)
            return path_join(arena, placement->destination, rest);
    }
    return NULL;
}

static const char *plain(struct arena *arena, const char *text)
{
    char *copy = text_copy(arena, text);
    for (char *at = copy; *at; at++)
        if (!strchr(LOWER_CASE UPPER_CASE DIGITS " ,-./_", *at))
            *at = '_';
    return copy;
}

char *pkg_config_text(struct arena *arena, const struct pkg_config_file *file, const char *target)
{
    const char *dash = strrchr(file->name, '-');
    int name_length = (int)(dash - file->name);
    /* Relative to the file itself, so that it holds under --root and in a container. */
    return text_format(
        arena,
        "cudaroot=${pcfiledir}/..\n"
        "libdir=${cudaroot}/%s\nincludedir=${cudaroot}/%s/include\n\n"
        "Name: %.*s\nDescription: %s\nVersion: %.*s\n"
        "Libs: -L${libdir} -l%.*s\nCflags: -I${includedir}\n",
        plain(arena, path_join(arena, path_join(arena, target, "lib"), file->subdirectory)),
        plain(arena, target), name_length, file->name, plain(arena, file->description),
        (int)strlen(dash + 1) - 3, dash + 1, name_length, file->name);
}
