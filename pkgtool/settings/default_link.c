#include "pkgtool/settings/default_link.h"

#include "common/base/path.h"
#include "common/system/disk.h"
#include "pkgtool/toolkit/prefix.h"

#include <string.h>

const char *default_link_path(const struct context *context)
{
    return context_name(context, context_beside_toolkits(context, "cuda"));
}

const char *default_link_text(const struct context *context)
{
    return file_link_text(context->arena, default_link_path(context));
}

const char *default_link_text_for(struct arena *arena, const char *toolkit)
{
    return text_format(arena, "cuda-%s", toolkit);
}

const char *default_link_toolkit(const struct context *context, const struct world *world)
{
    const char *target = context_path(context, context_beside_toolkits(context, "cuda"));
    FOR_EACH (state, world->toolkits)
        if ((state->packages.count || state->foreign_release) &&
            text_equal(prefix_of(context, state->version).path, target))
            return state->version;
    return NULL;
}

bool default_link_set(const struct context *context, const char *text, struct error *err)
{
    const char *path = default_link_path(context);
    enum file_type type = file_type(path);
    const char *parent = context_path(context, context_beside_toolkits(context, ""));
    if (!disk_remove(path_join(context->arena, parent, DISK_TEMPORARY_NAME),
                     err)) /* from a crash */
        return false;
    if ((type != FILE_ABSENT && type != FILE_LINK) || text_equal(default_link_text(context), text))
        return true;
    if (text)
        return disk_replace_link(text, path, parent, err);
    return disk_remove(path, err) && disk_sync(parent, err);
}

bool default_link_plan(const struct context *context, const char *toolkit, const char **text,
                       struct error *err)
{
    const char *path = default_link_path(context), *present = default_link_text(context);
    if (!present && file_type(path) != FILE_ABSENT) {
        error_set(err, ERROR_UNSATISFIABLE, "%s is not a link, so pkgtool will not replace it",
                  path);
        return error_hint(err, "if it is a toolkit, rename it to cuda-X.Y; then run this again");
    }
    *text = text_equal(context->current.world.default_toolkit, toolkit) && present
                ? present
                : default_link_text_for(context->arena, toolkit);
    if (present && *text != present && strstr(present, "/alternatives/"))
        ui_note(context->ui,
                "%s is managed by alternatives, which may move it again when a package "
                "is installed; 'pkgtool rollback' restores that link",
                path);
    return true;
}
