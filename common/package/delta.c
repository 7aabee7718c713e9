#include "common/package/delta.h"

#include "common/base/path.h"
#include "common/package/repository_layout.h"
#include "common/stream/decoder.h"
#include "common/stream/patch.h"

#include <inttypes.h>

#define NO_BASE "-"

static bool parse_patch(struct arena *arena, const char *line, struct delta *delta)
{
    struct strings words = strings_split(arena, line, " ");
    struct delta_patch *patch = NEW(arena, struct delta_patch);
    if (words.count != 3)
        return false;
    patch->sha256 = words.items[0];
    patch->base = text_equal(words.items[1], NO_BASE) ? NULL : words.items[1];
    LIST_ADD(arena, delta->patches, patch);
    return digest_is_sha256(patch->sha256) &&
           (!patch->base || (!delta->is_compact && digest_is_sha256(patch->base))) &&
           text_to_number(words.items[2], &patch->size);
}

static bool parse_delta(struct arena *arena, const struct stanza *stanza, struct delta *delta)
{
    delta->package_sha256 = stanza_get(stanza, "Package-SHA256");
    delta->file.sha256 = stanza_get(stanza, "SHA256");
    FOR_EACH (line, strings_split(arena, stanza_get(stanza, "Patches"), "\n"))
        if (!parse_patch(arena, line, delta))
            return false;
    delta->file.name = path_join(arena, DELTAS_DIRECTORY, text_or(delta->file.sha256, ""));
    return digest_is_sha256(delta->package_sha256) && digest_is_sha256(delta->file.sha256) &&
           text_to_number(stanza_get(stanza, "Size"), &delta->file.size);
}

bool deltas_parse(struct arena *arena, const char *text, size_t size, struct deltas *deltas,
                  struct error *err)
{
    struct stanzas stanzas;
    if (!deb822_parse(arena, text, size, &stanzas, err))
        return false;
    FOR_EACH (stanza, stanzas) {
        struct delta *delta = NEW(arena, struct delta);
        uint64_t format = 0;
        if (text_to_number(stanza_get(stanza, "Format"), &format) && format > DELTA_FORMAT)
            continue;
        delta->is_compact = format == DELTA_FORMAT_COMPACT;
        if (!format || !parse_delta(arena, stanza, delta))
            return error_set(err, ERROR_INPUT, "a record is malformed");
        LIST_ADD(arena, *deltas, delta);
    }
    return true;
}

char *deltas_text(struct arena *arena, struct deltas deltas)
{
    struct buffer text = buffer_new(arena);
    FOR_EACH (delta, deltas) {
        buffer_printf(
            &text, "Format: %d\nPackage-SHA256: %s\nSHA256: %s\nSize: %" PRIu64 "\nPatches:\n",
            delta_format(delta), delta->package_sha256, delta->file.sha256, delta->file.size);
        FOR_EACH (patch, delta->patches)
            buffer_printf(&text, " %s %s %" PRIu64 "\n", patch->sha256,
                          text_or(patch->base, NO_BASE), patch->size);
        buffer_printf(&text, "\n");
    }
    return text.data;
}

struct deltas deltas_of(struct arena *arena, struct deltas all, const struct package *package)
{
    return LIST_WHERE(arena, delta, all, text_equal(delta->package_sha256, package->sha256));
}

uint64_t deltas_bytes(struct deltas deltas)
{
    uint64_t bytes = 0;
    FOR_EACH (delta, deltas)
        bytes += delta->file.size;
    return bytes;
}

struct source *delta_open_patches(const struct delta *delta, struct source *stored)
{
    return delta->is_compact ? source_decode(stored, (struct decoder_options){.threads = 1})
                             : source_limit(stored, delta->file.size);
}

struct source *delta_open_result(const struct delta *delta, struct source *patch,
                                 struct extent base, uint64_t size)
{
    return delta->is_compact ? source_limit(patch, size) : source_patch(patch, base, size);
}
