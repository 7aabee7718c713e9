#include "pkgtool/settings/settings_file.h"

#include "common/base/path.h"
#include "common/base/text.h"
#include "common/system/disk.h"
#include "common/system/file.h"

#include <string.h>

bool settings_file_set(const char *path, const char *text, struct error *err)
{
    SCRATCH_ARENA(scratch);
    const char *directory = path_parent(scratch, path);
    if (text_equal(file_read_optional(scratch, path), text))
        return true;
    if (!text)
        return disk_remove(path, err) && disk_sync(directory, err);
    return disk_make_directories(directory, err) &&
           disk_replace_file(path, text, strlen(text), err);
}
