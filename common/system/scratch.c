#include "common/system/scratch.h"

#include "common/base/text.h"
#include "common/system/disk.h"

#include <stdlib.h>

bool scratch_make(struct arena *arena, const char *parent, const char *purpose, const char **path,
                  struct error *err)
{
    parent = text_or(parent, text_or(secure_getenv("TMPDIR"), "/tmp"));
    *path = mkdtemp(text_format(arena, "%s/pkgtool-%s-XXXXXX", parent, purpose));
    if (*path)
        return true;
    error_errno(err, "cannot create a temporary directory in %s", parent);
    return error_hint(err, "set TMPDIR to a directory that can be written");
}

void scratch_remove(const char **path)
{
    disk_discard(*path);
}

const char *scratch_place_for_large_files(void)
{
    return text_or(secure_getenv("TMPDIR"), "/var/tmp");
}
