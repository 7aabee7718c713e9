#include "pkgtool/settings/loader.h"

#include "common/base/path.h"
#include "common/system/doubt.h"
#include "common/system/process.h"
#include "pkgtool/settings/modulefiles.h"
#include "pkgtool/settings/settings_file.h"
#include "pkgtool/toolkit/prefix.h"

#include <errno.h>
#include <string.h>

/* The first directory in the cache wins, and this name sorts before NVIDIA's 000_cuda.conf. */
#define LOADER_FILE "etc/ld.so.conf.d/00-pkgtool.conf"
#define CACHE_FILE "etc/ld.so.cache"
#define PROFILE_FILE "etc/profile.d/pkgtool-cuda.sh"
#define NOTICE "# Written by pkgtool for the default toolkit; see 'pkgtool default'.\n"

enum { NEARLY_NO_BYTES = 1 << 20, LARGEST_CACHE = 64 << 20 };

static const char profile_text[] =
    NOTICE "case \":$PATH:\" in\n"
           "*:/usr/local/cuda/bin:*) ;;\n"
           "*) export PATH=\"/usr/local/cuda/bin${PATH:+:$PATH}\" ;;\n"
           "esac\n";

static bool has_any_tree(const struct context *context)
{
    struct strings toolkits = {0};
    struct error doubted;
    bool found = false;
    DOUBT_TOLERATE(EACCES);
    if (prefixes_list(context, &toolkits, &doubted))
        FOR_EACH (toolkit, toolkits) {
            struct prefix prefix = prefix_of(context, toolkit);
            found = found || prefix_tree_in_use(&prefix);
        }
    return found;
}

/* As the managed system sees it, or NULL. A toolkit with nothing of ours is its installer's
 * business, unless it was asked for, or has taken the place of a default that we looked after. */
static const char *default_library_directory(const struct context *context, bool asked_for)
{
    const char *path = context_path(context, context_beside_toolkits(context, "cuda"));
    const struct prefix prefix = {context, context->arena, NULL, path};
    bool was_listed = file_type(context_name(context, LOADER_FILE)) != FILE_ABSENT;
    bool wanted = prefix_tree_in_use(&prefix) ||
                  (file_type_followed(prefix_public(&prefix, "lib64")) == FILE_DIRECTORY &&
                   (asked_for || (was_listed && has_any_tree(context))));
    const char *libraries = wanted ? prefix_resolve(&prefix, "lib64") : NULL;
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
    if (!program)
        return error_fail(err, ERROR_SYSTEM, CAUSE("cannot find ldconfig"),
                          HINT("pass --no-ldconfig to leave the loader cache alone"));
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
    return error_fail(err, ERROR_SYSTEM,
                      CAUSE("ldconfig failed: %s", text_trim(context->arena, result.output)),
                      HINT("fix that, or pass --no-ldconfig to leave the loader cache alone"));
}

/* `is_relevant` tells whether the cache has, or had, anything to do with us. */
static bool visit(const struct context *context, const struct generation *generation,
                  struct settings_pass *pass, bool *is_relevant, struct error *err)
{
    if (!modulefiles_refresh(context, pass, err))
        return false;
    if (context->own_prefix)
        return true;
    const char *directory = default_library_directory(context, generation->chose_default);
    const char *main_file = context_name(context, "etc/ld.so.conf");
    *is_relevant = directory || file_type(context_name(context, LOADER_FILE)) != FILE_ABSENT ||
                   file_type(context_name(context, CACHE_FILE)) != FILE_ABSENT;
    if (directory && file_type(main_file) == FILE_ABSENT &&
        !settings_file_set(pass, main_file, "include /etc/ld.so.conf.d/*.conf\n", err))
        return false;
    return settings_file_set(
               pass, context_name(context, LOADER_FILE),
               directory ? text_format(context->arena, NOTICE "%s\n", directory) : NULL, err) &&
           settings_file_set(pass, context_name(context, PROFILE_FILE),
                             directory ? profile_text : NULL, err);
}

bool loader_refresh(const struct context *context, const struct generation *generation,
                    bool run_ldconfig, struct error *err)
{
    struct settings_pass pass = {context->arena, .writes = true};
    bool is_relevant = false;
    if (visit(context, generation, &pass, &is_relevant, err) &&
        (!run_ldconfig || !is_relevant || run_ldconfig_in_root(context, err)))
        return true;
    if (context->access != ACCESS_FREE ||
        file_free_space(context_own(context, "etc")) >= NEARLY_NO_BYTES)
        return false;
    event_warn(&context->ui->events, "%s; run `pkgtool check --repair` once there is space",
               err->message);
    return true;
}

bool loader_find_faults(const struct context *context, const struct generation *generation,
                        struct faults *faults, struct error *err)
{
    struct settings_pass pass = {context->arena, .faults = *faults};
    bool is_relevant = false, ok = visit(context, generation, &pass, &is_relevant, err);
    *faults = pass.faults;
    return ok;
}

bool loader_cache_is_behind(const struct context *context)
{
    SCRATCH_ARENA(scratch);
    const char *directory =
        context->own_prefix ? NULL
                            : default_library_directory(context, context->current.chose_default);
    char *cache = NULL;
    size_t size = 0;
    struct error absent;
    return directory && file_glob(scratch, context_path(context, directory), "lib*.so.*").count &&
           !(file_read(scratch, context_path(context, CACHE_FILE), LARGEST_CACHE, &cache, &size,
                       &absent) &&
             memmem(cache, size, directory, strlen(directory)));
}
