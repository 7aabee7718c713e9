#include "repo-builder/repository/kind.h"

#include "common/base/path.h"
#include "common/repository/index.h"
#include "common/system/disk.h"
#include "common/system/doubt.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* A mirror has a lock file and an export has none, so an export is written under another name's
 * lock. Whoever gives a folder its kind holds that one too. */
#define BRIEF_LOCK_FILE ".export-lock"
#define LOCK_IN_FOLDER "held"
/* In a mirror's lock file, for the day when its list is lost. */
#define MIRROR_MARK "mirror\n"

bool repo_name_is_the_disks(const char *name)
{
    return *name == '.' || text_equal(name, "lost+found") ||
           text_equal(name, "System Volume Information");
}

/* It goes by the size, since closing a descriptor of that file would end a lock on an old kernel.
 */
static bool has_mirror_mark(struct arena *arena, const char *lock)
{
    struct stat status;
    if (file_type(lock) == FILE_DIRECTORY)
        lock = path_join(arena, lock, LOCK_IN_FOLDER);
    return file_status(lock, &status) && S_ISREG(status.st_mode) && status.st_size > 0;
}

static bool write_mirror_mark(const char *path, int fd, struct error *err)
{
    return output_write(&(struct output){.path = path, .fd = fd}, MIRROR_MARK, strlen(MIRROR_MARK),
                        err);
}

enum repo_kind repo_kind_of(struct arena *arena, const char *directory)
{
    const char *lock = path_join(arena, directory, REPOSITORY_LOCK_FILE);
    struct strings names = {0};
    if (file_type(path_join(arena, directory, EXPORT_FILE)) != FILE_ABSENT)
        return file_type(lock) == FILE_ABSENT ? REPO_EXPORT : REPO_MIRROR;
    if (index_exists(arena, directory))
        return has_mirror_mark(arena, lock) ? REPO_MIRROR : REPO_OWN;
    if (file_type(path_join(arena, directory, STAGING_DIRECTORY)) != FILE_ABSENT)
        return REPO_OWN;
    if (file_type_followed(directory) == FILE_REGULAR ||
        !file_list_directory(arena, directory, &names, ERROR_IGNORED))
        return REPO_FOREIGN;
    return LIST_ANY(name, names, !repo_name_is_the_disks(name)) ? REPO_FOREIGN : REPO_NONE;
}

static bool refuse_export(const char *directory, enum repo_kind found, struct error *err)
{
    if (found == REPO_MIRROR)
        return error_fail(
            err, ERROR_USAGE,
            CAUSE("%s is a mirror, and an export would delete what it has gathered", directory),
            HINT("export to another directory, and add that with `repo-builder merge MIRROR "
                 "STICK`"));
    return error_fail(err, ERROR_USAGE,
                      CAUSE("%s is neither empty nor an earlier export", directory),
                      HINT("give the export a new directory of its own"));
}

static bool refuse_mirror(const char *directory, enum repo_kind found, struct error *err)
{
    if (found == REPO_OWN)
        return error_fail(
            err, ERROR_USAGE, CAUSE("%s is a builder's repository, and not a mirror", directory),
            HINT("name the mirror first and the stick second; if it is a mirror or a stick's copy "
                 "that has lost " EXPORT_FILE ", make an empty file of that name"));
    return error_fail(err, ERROR_USAGE, CAUSE("%s is neither empty nor a mirror", directory),
                      HINT("give the mirror a new directory of its own"));
}

bool repo_check_kind(struct arena *arena, const char *directory, enum repo_kind wanted,
                     struct error *err)
{
    const enum repo_kind found = repo_kind_of(arena, directory);
    if (!doubt_check(err))
        return false;
    if (found == wanted || found == REPO_NONE)
        return true;
    if (wanted == REPO_EXPORT)
        return refuse_export(directory, found, err);
    if (wanted == REPO_MIRROR)
        return found == REPO_EXPORT || refuse_mirror(directory, found, err);
    return found == REPO_FOREIGN ||
           error_fail(err, ERROR_USAGE,
                      CAUSE("%s is %s, which cannot be changed", directory,
                            found == REPO_MIRROR ? "a mirror" : "an export"),
                      HINT("change the repository that it came from, and export again"));
}

static bool take_brief_lock(struct arena *arena, const char *directory, enum repo_kind wanted,
                            bool wait, struct brief_lock *lock, struct error *err)
{
    if (!disk_make_directories(directory, err) ||
        !brief_lock_take(lock, path_join(arena, directory, BRIEF_LOCK_FILE), wait, err))
        return false;
    return repo_check_kind(arena, directory, wanted, err);
}

static bool take_lasting_lock(struct arena *arena, const char *directory, bool wait, int *fd,
                              struct error *err)
{
    const char *path = path_join(arena, directory, REPOSITORY_LOCK_FILE);
    if (lock_take(path, 0666, wait, fd, err))
        return true;
    return err->system_errno == EISDIR &&
           lock_take(path_join(arena, path, LOCK_IN_FOLDER), 0666, wait, fd, err);
}

bool repo_lock(struct arena *arena, const char *directory, enum repo_kind wanted, bool wait,
               int *fd, struct error *err)
{
    const char *path = path_join(arena, directory, REPOSITORY_LOCK_FILE);
    AUTO_BRIEF_LOCK(naming);
    if (!repo_check_kind(arena, directory, wanted, err))
        return false;
    if (repo_kind_of(arena, directory) != wanted &&
        !take_brief_lock(arena, directory, wanted, wait, &naming, err))
        return false;
    if (!take_lasting_lock(arena, directory, wait, fd, err) ||
        !repo_check_kind(arena, directory, wanted, err))
        return false;
    /* Its list gives a new mirror its kind, before another run can. */
    if (wanted == REPO_MIRROR && repo_kind_of(arena, directory) == REPO_NONE &&
        !disk_replace_file(path_join(arena, directory, EXPORT_FILE), "", 0, err))
        return false;
    if (has_mirror_mark(arena, path) == (wanted == REPO_MIRROR))
        return doubt_check(err);
    if (wanted == REPO_OWN) /* a mirror was there, and "rm -r *" has left its lock */
        return ftruncate(*fd, 0) == 0 || error_errno(err, "cannot write %s", path);
    return write_mirror_mark(path, *fd, err);
}

bool repo_lock_export(struct arena *arena, const char *directory, bool wait,
                      struct brief_lock *lock, struct error *err)
{
    const char *lasting = path_join(arena, directory, REPOSITORY_LOCK_FILE);
    AUTO_FD int stray = -1;
    if (!repo_check_kind(arena, directory, REPO_EXPORT, err) ||
        !take_brief_lock(arena, directory, REPO_EXPORT, wait, lock, err))
        return false;
    if (file_type(lasting) == FILE_ABSENT)
        return true;
    /* A first add or merge has only just begun there, or the folder was emptied. */
    if (!take_lasting_lock(arena, directory, false, &stray, err) ||
        !repo_check_kind(arena, directory, REPO_EXPORT, err))
        return false;
    return disk_remove_tree(lasting, err);
}

bool repo_lock_out_earlier_builders(struct arena *arena, const char *directory, int *fd,
                                    struct error *err)
{
    const char *path = path_join(arena, directory, REPOSITORY_LOCK_FILE);
    const char *folder = path_join(arena, directory, STAGING_DIRECTORY "/lock");
    AUTO_FD int inner = -1;
    if (file_type(path) == FILE_DIRECTORY)
        return true;
    if (!disk_make_directory(folder, err) ||
        !lock_take(path_join(arena, folder, LOCK_IN_FOLDER), 0666, false, &inner, err))
        return false;
    if (has_mirror_mark(arena, path) && !write_mirror_mark(folder, inner, err))
        return false;
    if (!disk_sync(folder, err) || !disk_remove(path, err))
        return false;
    if (!disk_rename(folder, path, err))
        return err->system_errno == ENOTDIR &&
               error_fail(err, ERROR_BUSY, CAUSE("another run has taken the lock %s", path),
                          HINT("try again when it has finished"));
    file_cleanup(fd);
    *fd = file_release(&inner);
    return disk_sync(directory, err);
}
