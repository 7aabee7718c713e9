#include "pkgtool/toolkit/prefix.h"

#include "common/base/path.h"
#include "common/binary/header_version.h"
#include "common/package/version.h"
#include "common/system/disk.h"
#include "common/system/doubt.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

struct prefix prefix_of(const struct context *context, const char *toolkit)
{
    const char *path =
        context_beside_toolkits(context, text_format(context->arena, "cuda-%s", toolkit));
    return (struct prefix){
        context, context->arena, toolkit, context_anchor(context, path),
        map_obtain(context->arena, context->settled_links, toolkit, sizeof(struct map))};
}

const char *prefix_public(const struct prefix *prefix, const char *path)
{
    return path_join(prefix->arena, prefix->path, path);
}

const char *prefix_own(const struct prefix *prefix, const char *path)
{
    return text_format(prefix->arena, "%s/" PREFIX_OWN "%s%s", prefix->path, *path ? "/" : "",
                       path);
}

const char *prefix_in_tree(const struct prefix *prefix, int64_t tree, const char *path)
{
    return text_format(prefix->arena, "%s/" PREFIX_OWN "/%" PRId64 "%s%s", prefix->path, tree,
                       *path ? "/" : "", path);
}

const char *prefix_resolve(const struct prefix *prefix, const char *path)
{
    const char *from_root = path_below(prefix_public(prefix, path), prefix->context->root);
    return from_root ? path_below(context_path(prefix->context, from_root), prefix->path) : NULL;
}

const char *prefix_link_text(const struct prefix *prefix, const char *path)
{
    struct buffer text = buffer_new(prefix->arena);
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
        buffer_append(&text, "../", 3);
    buffer_printf(&text, PREFIX_OWN "/current/%s", path);
    return text.data;
}

bool prefix_replace_link(const struct prefix *prefix, const char *text, const char *path,
                         struct error *err)
{
    return disk_replace_link(text, path, prefix_own(prefix, ""), err);
}

bool prefix_has_our_link(const struct prefix *prefix, const char *path)
{
    SCRATCH_ARENA(scratch);
    const struct prefix brief = {prefix->context, scratch, prefix->toolkit, prefix->path};
    return text_equal(file_link_text(scratch, prefix_public(&brief, path)),
                      prefix_link_text(&brief, path));
}

int64_t prefix_tree_in_use(const struct prefix *prefix)
{
    uint64_t number = 0;
    text_to_number(file_link_text(prefix->arena, prefix_own(prefix, "current")), &number);
    return (int64_t)number;
}

bool prefix_list_trees(const struct prefix *prefix, struct strings *numbers, struct error *err)
{
    struct strings names;
    *numbers = (struct strings){0};
    if (!file_list_directory(prefix->arena, prefix_own(prefix, ""), &names, err))
        return false;
    FOR_EACH (name, names)
        if (version_is_dotted(name, 1, 1) && !text_equal(name, "0"))
            LIST_ADD(prefix->arena, *numbers, name);
    return true;
}

/* The file that `path` leads to, unless it is absent or one of ours. */
static const char *foreign_file(const struct prefix *prefix, const char *path)
{
    const char *from_root = path_below(prefix_public(prefix, path), prefix->context->root);
    const char *real = from_root ? context_path(prefix->context, from_root) : NULL;
    return real && !strstr(real, "/" PREFIX_OWN "/") && file_type(real) == FILE_REGULAR ? real
                                                                                        : NULL;
}

static const char *foreign_release(const struct prefix *prefix)
{
    static const char *const version_files[] = {"version.json", "version.txt"};
    static const char *const other_signs[] = {"bin/nvcc", "include/cuda.h"};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(version_files); i++) {
        const char *path = foreign_file(prefix, version_files[i]);
        const char *text = path ? file_read_optional(prefix->arena, path) : NULL;
        const char *release =
            text ? toolkit_version_in(prefix->arena,
                                      text_from_bytes(prefix->arena, text, strlen(text)))
                 : NULL;
        if (release && version_starts_with(release, prefix->toolkit))
            return release;
        found |= path != NULL;
    }
    for (size_t i = 0; i < COUNT_OF(other_signs); i++)
        found |= foreign_file(prefix, other_signs[i]) != NULL;
    struct strings names = {0};
    struct error ignored;
    const char *libraries = text_or(prefix_resolve(prefix, "lib64"), "lib64");
    if (file_list_directory(prefix->arena, prefix_public(prefix, libraries), &names, &ignored))
        FOR_EACH (name, names)
            found |= text_starts(name, "libcudart.so") &&
                     foreign_file(prefix, path_join(prefix->arena, libraries, name));
    return found ? prefix->toolkit : NULL;
}

static bool list_names(const struct context *context, struct strings *toolkits, struct error *err)
{
    struct strings names;
    *toolkits = (struct strings){0};
    if (!file_list_directory(context->arena,
                             context_path(context, context_beside_toolkits(context, "")), &names,
                             err))
        return false;
    FOR_EACH (name, names)
        if (version_is_dotted(text_after(name, "cuda-"), 2, 2))
            LIST_ADD(context->arena, *toolkits, text_after(name, "cuda-"));
    return true;
}

/* Of two names for one directory, the one that the database knows counts, then the real one. */
static int claim(const struct context *context, const char *toolkit)
{
    const struct toolkit_state *known = world_find(&context->current.world, toolkit);
    const char *name =
        context_beside_toolkits(context, text_format(context->arena, "cuda-%s", toolkit));
    return 2 * (known && known->tree) + (file_type(context_name(context, name)) != FILE_LINK);
}

/* The toolkit whose directory this one's name leads to, by a link or a mount; or NULL. */
static const char *alias_of(const struct prefix *prefix, struct strings toolkits)
{
    const struct context *context = prefix->context;
    DOUBT_TOLERATE(EACCES); /* it leads where nothing of ours is */
    FOR_EACH (other, toolkits) {
        if (text_equal(other, prefix->toolkit) ||
            !file_same(prefix->path, prefix_of(context, other).path))
            continue;
        int lead = claim(context, other) - claim(context, prefix->toolkit);
        if (lead > 0 || (lead == 0 && strcmp(other, prefix->toolkit) < 0))
            return other;
    }
    return NULL;
}

bool prefix_check_not_alias(const struct prefix *prefix, struct error *err)
{
    struct strings toolkits;
    if (!list_names(prefix->context, &toolkits, err))
        return false;
    const char *other = alias_of(prefix, toolkits);
    if (!other)
        return true;
    return error_fail(err, ERROR_UNSATISFIABLE,
                      CAUSE("cuda-%s is only another name of CUDA %s's directory, %s",
                            prefix->toolkit, other, prefix->path),
                      HINT("remove that link or mount, or use CUDA %s", other));
}

bool prefixes_list(const struct context *context, struct strings *toolkits, struct error *err)
{
    struct strings all;
    *toolkits = (struct strings){0};
    if (!list_names(context, &all, err))
        return false;
    FOR_EACH (toolkit, all) {
        struct prefix prefix = prefix_of(context, toolkit);
        if (!alias_of(&prefix, all))
            LIST_ADD(context->arena, *toolkits, toolkit);
    }
    return true;
}

bool prefixes_find_foreign(const struct context *context, struct world *world, struct error *err)
{
    struct strings toolkits;
    if (!prefixes_list(context, &toolkits, err))
        return false;
    FOR_EACH (toolkit, toolkits) {
        const struct toolkit_state *known = world_find(world, toolkit);
        bool runtime_is_ours = false; /* a stray file beside it does not make it someone else's */
        if (known)
            FOR_EACH (package, known->packages)
                runtime_is_ours |= strstr(text_or(package->sonames, ""), "libcudart.") != NULL;
        DOUBT_TOLERATE(EACCES); /* one that this user cannot enter is of no use to them */
        struct prefix prefix = prefix_of(context, toolkit);
        const char *release = runtime_is_ours ? NULL : foreign_release(&prefix);
        if (release)
            world_obtain(context->arena, world, toolkit)->foreign_release = release;
    }
    return true;
}
