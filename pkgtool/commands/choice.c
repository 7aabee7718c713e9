#include "pkgtool/commands/choice.h"

#include "pkgtool/store/tags.h"
#include "pkgtool/store/tree.h"

static bool find_tag(const struct installation *installation, const char *name, const char *named,
                     const struct tag **found, struct error *err)
{
    struct arena *arena = installation->arena;
    struct tags tags;
    struct strings toolkits = {0};
    const char *usual = text_or(named, installation->current.world.default_toolkit);
    if (!tags_read(installation->sysroot, &tags, err))
        return false;
    FOR_EACH (tag, tags) {
        if (!text_equal(tag->name, name))
            continue;
        *found = tag;
        if (text_equal(tag->toolkit, usual))
            return true;
        LIST_ADD(arena, toolkits, tag->toolkit);
    }
    if (!toolkits.count)
        return error_fail(err, ERROR_UNSATISFIABLE, CAUSE("there is no tag %.200s", name),
                          HINT("`pkgtool tag` lists them"));
    return (!named && toolkits.count == 1) ||
           error_fail(
               err, ERROR_UNSATISFIABLE,
               CAUSE("the tag %s holds CUDA %s", name, strings_join(arena, toolkits, " and ")),
               HINT("name one of those as X.Y"));
}

static bool choose_tagged(const struct installation *installation, const char *name,
                          const char *named, struct toolkit_choice *choice, struct error *err)
{
    const struct tag *tag = NULL;
    if (!find_tag(installation, name, named, &tag, err) || !tag)
        return false;
    const struct prefix prefix = prefix_of(installation->sysroot, tag->toolkit);
    struct toolkit_state state = {.tree = tag->tree};
    if (!prefix_has_tree(&prefix, tag->tree) || !tree_read_state(&prefix, &state, err))
        return error_fail(
            err, ERROR_VERIFICATION, CAUSE("the generation of the tag %s is gone or damaged", name),
            HINT("install its packages again, and move the tag there with `pkgtool tag %s`", name));
    *choice = (struct toolkit_choice){.prefix = prefix,
                                      .tree = tag->tree,
                                      .packages = state.packages,
                                      .is_foreign = packages_lack_cuda(state.packages),
                                      .tag_path = tag_path(&prefix, name)};
    return true;
}

bool choose_toolkit(const struct invocation *call, const struct installation *installation,
                    const char *named, struct toolkit_choice *choice, struct error *err)
{
    const char *toolkit = text_or(named, installation->current.world.default_toolkit);
    const struct toolkit_state *state = NULL;
    if (call->options->tag)
        return choose_tagged(installation, call->options->tag, named, choice, err);
    if (!toolkit)
        return error_fail(err, ERROR_UNSATISFIABLE, CAUSE("no toolkit is the default"),
                          HINT("name one as X.Y; `pkgtool list` shows them"));
    if (!find_toolkit(installation, toolkit, &state, err))
        return false;
    const struct prefix prefix = prefix_of(installation->sysroot, state->version);
    *choice = (struct toolkit_choice){.prefix = prefix,
                                      .tree = prefix_tree_in_use(&prefix),
                                      .packages = state->packages,
                                      .is_foreign = state->foreign_release};
    return true;
}
