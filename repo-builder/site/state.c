/* Stamps of what the last run has read and written. The file is not signed, and only saves work: a
 * run without it reads everything again. */
#include "repo-builder/site/build.h"

#include "common/base/path.h"
#include "common/stream/stamp.h"
#include "common/system/doubt.h"
#include "repo-builder/python/requirements.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define FIELD_RELEASE "Release"

static const char *release_stamp(const struct build *build)
{
    const char *text =
        build->repo->index.release ? stanza_text(build->arena, build->repo->index.release) : "";
    return digest_sha256(build->arena, text, strlen(text));
}

void build_state_read(struct build *build)
{
    struct arena *arena = build->arena;
    const char *text = file_read_optional(arena, repo_path(build->repo, BUILD_STATE_FILE));
    struct stanza *state = NULL;
    if (!text || !deb822_parse_one(arena, text, strlen(text), &state, ERROR_IGNORED))
        return;
    /* Another command may have removed what the stamps stand for. */
    if (text_equal(stanza_get(state, FIELD_RELEASE), release_stamp(build)))
        build->state = *state;
    stanza_set(arena, &build->state, STATE_UNWRITTEN, stanza_get(state, STATE_UNWRITTEN));
}

bool build_state_write(struct build *build, struct error *err)
{
    if (build->repo->dry_run || !build->repo->index.serial)
        return true;
    stanza_set(build->arena, &build->state, FIELD_RELEASE, release_stamp(build));
    const char *text = stanza_text(build->arena, &build->state),
               *path = repo_path(build->repo, BUILD_STATE_FILE);
    return file_holds(path, text, strlen(text)) || disk_replace_file(path, text, strlen(text), err);
}

const char *stamp_of_tree(const struct build *build, const char *path)
{
    SCRATCH_ARENA(scratch);
    DOUBT_TOLERATE(EACCES); /* whoever reads that file names it */
    const char *top = text_or(file_real_path(scratch, path), path);
    struct strings names = {0}, paths = {0};
    LIST_ADD(scratch, paths, top);
    if (file_type(top) == FILE_DIRECTORY && !file_walk(scratch, top, &names, ERROR_IGNORED))
        return "unreadable";
    FOR_EACH (name, names) {
        const char *each = path_join(scratch, top, name);
        if (!path_below(each, build->repo->directory) &&
            !text_equal(each, build->request.site->lock_path))
            LIST_ADD(scratch, paths, each);
    }
    return stamp_of_files(build->arena, paths);
}

static void stamp_group(const struct build *build, const struct site_group *group,
                        struct buffer *text)
{
    struct arena *arena = build->arena;
    FOR_EACH (server, group->servers)
        buffer_printf(text, "%s\n", server->path ? stamp_of_tree(build, server->path) : "");
    if (group->image && group->image->path)
        buffer_printf(text, "%s\n", stamp_of_tree(build, group->image->path));
    FOR_EACH (set, group->files)
        buffer_printf(text, "%s\n", stamp_of_tree(build, set->path));
    FOR_EACH (set, group->python) {
        struct requirements requirements = {0};
        const bool is_read = requirements_read(arena, set->path, &requirements, ERROR_IGNORED);
        buffer_printf(text, "%d %s\n", is_read, requirements_sha256(arena, &requirements, ""));
    }
}

const char *stamp_of_inputs(const struct build *build)
{
    const struct build_request *request = &build->request;
    const struct site_file *site = request->site;
    struct arena *arena = build->arena;
    struct buffer text = buffer_new(arena);
    buffer_printf(&text, "%s\n%s\n%u %d %" PRIu64 " %" PRIu64 "\n%s\n", site->text, request->stick,
                  request->ignored, request->is_compact, request->largest_file,
                  build->repo->valid_days, stamp_of_files(arena, STRINGS_OF("/proc/self/exe")));
    FOR_EACH (path, site->downloads)
        buffer_printf(&text, "%s\n", stamp_of_tree(build, path));
    FOR_EACH (group, site->groups)
        stamp_group(build, group, &text);
    return digest_sha256(arena, text.data, text.size);
}
