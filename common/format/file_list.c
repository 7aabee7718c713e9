#include "common/format/file_list.h"

#include "common/base/path.h"
#include "common/base/text.h"
#include "common/stream/digest.h"

#include <inttypes.h>
#include <string.h>

#define HEADING "pkgtool-files 1\n"

enum column { TYPE, MODE, SIZE, SHA256, PATH, SOURCE, SONAME, OWNER, COLUMN_COUNT };

static bool parse_line(char *line, struct entry *entry)
{
    const char *columns[COLUMN_COUNT];
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        const char *column = strsep(&line, "\t");
        if (!column)
            return false;
        columns[i] = *column ? column : NULL;
    }
    if (line || !columns[TYPE] || columns[TYPE][1] || !strchr("fldk", columns[TYPE][0]))
        return false;
    *entry = (struct entry){.type = (enum entry_type)columns[TYPE][0],
                            .path = columns[PATH],
                            .executable = text_equal(columns[MODE], "x"),
                            .sha256 = columns[SHA256],
                            .soname = columns[SONAME],
                            .owner = columns[OWNER]};
    /* Inside a toolkit, names that start with .pkgtool are reserved. */
    if (!entry->path || !path_is_clean(entry->path) || text_starts(entry->path, ".pkgtool") ||
        strstr(entry->path, "/.pkgtool"))
        return false;
    const char *source = columns[SOURCE];
    entry->is_foreign = !entry->owner && entry->type != ENTRY_FILE && entry->type != ENTRY_LINK;
    if (entry->type == ENTRY_DIRECTORY)
        return true;
    if (entry->type != ENTRY_FILE) {
        entry->target = text_or(source, "");
        return !source || path_is_clean(source);
    }
    if (entry->owner)
        entry->stored = source;
    else
        entry->member = source;
    return source && path_is_clean(source) && digest_is_sha256(entry->sha256) &&
           text_to_number(columns[SIZE], &entry->size);
}

bool file_list_parse(struct arena *arena, const char *text, struct entries *entries,
                     struct error *err)
{
    *entries = (struct entries){0};
    char *rest = text_copy(arena, text_after(text, HEADING));
    if (!rest)
        return error_set(err, ERROR_INPUT, "it is not a file list of a format that is known here");
    while (rest && *rest) {
        struct entry *entry = NEW(arena, struct entry);
        if (!parse_line(strsep(&rest, "\n"), entry) || !rest)
            return error_set(err, ERROR_INPUT, "line %zu of the file list is malformed",
                             entries->count + 2);
        LIST_ADD(arena, *entries, entry);
    }
    return true;
}

static const char *source_column(const struct entry *entry)
{
    if (entry->type != ENTRY_FILE)
        return text_or(entry->target, "");
    return text_or(entry->stored, entry->member);
}

char *file_list_text(struct arena *arena, struct entries entries)
{
    struct buffer text = buffer_new(arena);
    buffer_printf(&text, HEADING);
    FOR_EACH (entry, entries)
        buffer_printf(&text, "%c\t%s\t%" PRIu64 "\t%s\t%s\t%s\t%s\t%s\n", entry->type,
                      entry->executable ? "x" : "", entry->size, text_or(entry->sha256, ""),
                      entry->path, source_column(entry), text_or(entry->soname, ""),
                      text_or(entry->owner, ""));
    return text.data;
}

int entry_compare(const void *left, const void *right)
{
    return strcmp(((const struct entry *)left)->path, ((const struct entry *)right)->path);
}

bool path_is_in_library_directory(const char *path)
{
    return text_glob(path, "lib64/*") || text_glob(path, "targets/*/lib/*");
}

size_t library_stem_length(const char *name)
{
    const char *suffix = strstr(name, ".so");
    if (!suffix || !text_starts(name, "lib") || (suffix[3] && suffix[3] != '.'))
        return 0;
    return (size_t)(suffix - name);
}
