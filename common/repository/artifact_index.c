#include "common/repository/artifact_index.h"

#include "common/base/text.h"
#include "common/package/repository_layout.h"

bool index_read_listed(struct arena *arena, const struct index *index, const char *name,
                       struct buffer *bytes, struct error *err)
{
    struct listed_files files = {0};
    *bytes = (struct buffer){0};
    if (index->release && !index_listed_files(arena, index->release, &files, err))
        return false;
    FOR_EACH (file, files)
        if (text_equal(file->name, name))
            return index_read_hashed(arena, &index->medium, file->stored, file->sha256,
                                     (size_t)file->size, &bytes->data, &bytes->size, err);
    return true;
}

bool index_read_artifacts(struct arena *arena, const struct index *index,
                          struct artifact_list *list, struct error *err)
{
    struct buffer text;
    struct artifact_list own = {0};
    struct inventory inventory;
    if (!index_read_listed(arena, index, ARTIFACTS_FILE_NAME, &text, err))
        return false;
    if (!text.data)
        return true;
    if (!artifacts_parse(arena, text.data, text.size, &own, err)) {
        error_reclassify(err, ERROR_INPUT, ERROR_TRUST);
        return error_wrap(err, "the index of %s", index->medium.location);
    }
    if (!medium_read_inventory(arena, &index->medium, &inventory, err))
        return false;
    FOR_EACH (artifact, own) {
        artifact->medium = &index->medium;
        artifact->not_carried = !inventory_has(&inventory, artifact->file.name);
        LIST_ADD(arena, *list, artifact);
    }
    return true;
}

char *section_path(struct arena *arena, const char *section, const char *name)
{
    return text_format(arena, HOST_DIRECTORY "/%s/%s", section, name);
}
