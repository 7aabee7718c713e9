/* Reads one signed file of a medium to its end, and believes it only if its hash matches. */
#include "common/repository/medium.h"

#include "common/base/path.h"
#include "common/base/text.h"

static bool read_into(const struct medium *medium, struct signed_file file, struct output *output,
                      struct progress *progress, struct error *err)
{
    SCRATCH_ARENA(scratch);
    AUTO_DIGEST struct digest *digest = digest_new(DIGEST_SHA256);
    AUTO_SOURCE struct source *stored = medium_open(medium, file.name, file.size);
    AUTO_SOURCE struct source *hashed = source_digest(stored, digest);
    AUTO_SOURCE struct source *shown = source_observe(hashed, progress_observe, progress);
    if (!source_copy(shown, output, UINT64_MAX, err))
        return false;
    return text_equal(digest_finish(scratch, digest), file.sha256) ||
           medium_mismatch(medium, file.name, err);
}

bool medium_check(const struct medium *medium, struct signed_file file, struct progress *progress,
                  struct error *err)
{
    return read_into(medium, file, NULL, progress, err);
}

bool medium_copy(const struct medium *medium, struct signed_file file, const char *path,
                 mode_t mode, struct progress *progress, struct error *err)
{
    SCRATCH_ARENA(scratch);
    AUTO_OUTPUT(output);
    if (!disk_make_directories(path_parent(scratch, path), err) ||
        !output_create(&output, path, mode, err))
        return false;
    if (read_into(medium, file, &output, progress, err) && output_close(&output, err))
        return true;
    disk_discard(path);
    return false;
}
