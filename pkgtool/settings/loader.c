#include "pkgtool/settings/loader.h"

#include "common/base/path.h"
#include "common/system/process.h"
#include "pkgtool/settings/modulefiles.h"
#include "pkgtool/settings/settings_file.h"
#include "pkgtool/toolkit/prefix.h"

/* The first directory in the cache wins, and this name sorts before NVIDIA's 000_cuda.conf. */
#define LOADER_FILE "etc/ld.so.conf.d/00-pkgtool.conf"
#define PROFILE_FILE "etc/profile.d/pkgtool-cuda.sh"
#define NOTICE "# Written by pkgtool for the default toolkit; see 'pkgtool default'.\n"

static const char profile_text[] =
    NOTICE "case \":$PATH:\" in\n"
           "*:/usr/local/cuda/bin:*) ;;\n"
           "*) export PATH=\"/usr/local/cuda/bin${PATH:+:$PATH}\" ;;\n"
           "esac\n";

/* As the managed system sees it; NULL unless pkgtool has something in the default toolkit. */
static const char *default_library_directory(const struct context *context)
{
    const char *path = context_path(context, context_beside_toolkits(context, "cuda"));
    const struct prefix prefix = {context, context->arena, NULL, path};
    const char *libraries = prefix_tree_in_use(&prefix) ? prefix_resolve(&prefix, "lib64") : NULL;
    if (!libraries || text_has_control(path) || text_has_control(libraries))
        return NULL;
    return path_join(context->arena, "/",
                     path_below(prefix_public(&prefix, libraries), context->root));
}

static bool run_ldconfig_in_root(const struct context *context, struct error *err)
{
    struct process process = {.silence_seconds = 300};
    struct process_result result;
    const char *program = process_find(context->arena, "ldconfig");
    if (!program) {
        error_set(err, ERROR_SYSTEM, "cannot find ldconfig");
        return error_hint(err, "pass --no-ldconfig to leave the loader cache alone");
    }
    LIST_ADD(context->arena, process.argv, program);
    LIST_ADD(context->arena, process.argv, "-X"); /* the cache alone: links are not its business */
    if (!text_equal(context->root, "/")) {
        LIST_ADD(context->arena, process.argv, "-r");
        LIST_ADD(context->arena, process.argv, context->root);
    }
    if (!process_run(context->arena, &process, &result, err))
        return false;
    if (result.exit_status == 0)
        return true;
    error_set(err, ERROR_SYSTEM, "ldconfig failed: %s", text_trim(context->arena, result.output));
    return error_hint(err, "fix that, or pass --no-ldconfig to leave the loader cache alone");
}

bool loader_refresh(const struct context *context, bool run_ldconfig, struct error *err)
{
    if (!modulefiles_refresh(context, err))
        return false;
    if (context->own_prefix)
        return true;
    const char *directory = default_library_directory(context);
    bool was_listed = file_type(context_name(context, LOADER_FILE)) != FILE_ABSENT;
    bool has_cache = file_type(context_name(context, "etc/ld.so.cache")) != FILE_ABSENT;
    if (directory && file_type(context_name(context, "etc/ld.so.conf")) == FILE_ABSENT &&
        !settings_file_set(context_name(context, "etc/ld.so.conf"),
                           "include /etc/ld.so.conf.d/*.conf\n", err))
        return false;
    return settings_file_set(
               context_name(context, LOADER_FILE),
               directory ? text_format(context->arena, NOTICE "%s\n", directory) : NULL, err) &&
           settings_file_set(context_name(context, PROFILE_FILE), directory ? profile_text : NULL,
                             err) &&
           (!run_ldconfig || !(directory || was_listed || has_cache) ||
            run_ldconfig_in_root(context, err));
}
