#include "pkgtool/settings/modulefiles.h"

#include "common/base/path.h"
#include "common/package/compat.h"
#include "common/package/version.h"
#include "common/system/disk.h"
#include "pkgtool/store/tree.h"
#include "pkgtool/sysroot/prefixes.h"

#include <string.h>

#define HEADING                                                                                    \
    "#%Module1.0\n# Written by pkgtool, and replaced by it. Link to it; a copy will not work.\n"
#define PROFILE_FILE "etc/profile.d/pkgtool-modules.sh"

/* RHEL looks in /etc/modulefiles by itself; Debian does not. */
static const char profile_text[] = "# Written by pkgtool, so that 'module load cuda/X.Y' works.\n"
                                   "case \":${MODULEPATH-}:\" in\n"
                                   ":: | *:/etc/modulefiles:*) ;;\n"
                                   "*) export MODULEPATH=\"$MODULEPATH:/etc/modulefiles\" ;;\n"
                                   "esac\n";

const char *modulefiles_directory(const struct sysroot *sysroot)
{
    return sysroot_own(sysroot, sysroot->own_prefix ? "modulefiles" : "etc/modulefiles");
}

static const char *tcl_word(struct arena *arena, const char *text)
{
    struct buffer word = buffer_new(arena);
    for (; *text; text++) {
        bool plain =
            (unsigned char)*text > 127 || strchr(LOWER_CASE UPPER_CASE DIGITS "/._+-", *text);
        buffer_printf(&word, "%s%c", plain ? "" : "\\", *text);
    }
    return word.data;
}

/* The nodes that share a module differ in their drivers, so each asks its own. */
static const char *compat_text(struct arena *arena, const struct package *compat)
{
    static const char use[] = "prepend-path LD_LIBRARY_PATH $root/" COMPAT_DIRECTORY "\n";
    if (!compat || !compat_branch(compat))
        return compat ? use : "";
    return text_format(arena,
                       "set branch 0\n"
                       "catch {set file [open /sys/module/nvidia/version]; scan [gets $file] %%d "
                       "branch; close $file}\n"
                       "if {$branch < %lu} {\n    %s}\n",
                       compat_branch(compat), use);
}

/* It finds the toolkit from its own place, so it is right wherever the two are mounted. */
static const char *modulefile_text(const struct prefix *prefix, const struct tables *tables,
                                   const char *path)
{
    struct arena *arena = prefix->arena;
    struct toolkit_state state = {.tree = prefix_tree_in_use(prefix)};
    struct strings contents = {0};
    struct error unreadable;
    if (!state.tree)
        return NULL;
    LIST_ADD(arena, contents, text_format(arena, "CUDA %s", prefix->toolkit));
    if (tree_read_state(prefix, &state, &unreadable))
        FOR_EACH (package, state.packages) {
            const struct family_facts *family = tables_family(tables, package->family);
            if (family && package->role == ROLE_RUNTIME)
                strings_add_once(arena, &contents,
                                 text_format(arena, "%s %s", family->title, package->upstream));
        }
    return text_format(
        arena,
        "%smodule-whatis [join {%s}]\n"
        "conflict cuda\n"
        "set here [file dirname [file dirname [file normalize $ModulesCurrentModulefile/x]]]\n"
        "set root [file normalize $here/%s]\n"
        "setenv CUDA_HOME $root\n"
        "setenv CUDA_PATH $root\n"
        "prepend-path PATH $root/bin\n"
        "prepend-path LD_LIBRARY_PATH $root/lib64\n%s",
        HEADING,
        text_replace(arena, tcl_word(arena, strings_join(arena, contents, " + ")), "\\ ", " "),
        tcl_word(arena, path_link_text(arena, path + 1, prefix->path + 1)),
        compat_text(arena, packages_find_compat(state.packages)));
}

bool modulefiles_refresh(struct settings settings, struct settings_pass *pass, struct error *err)
{
    const struct sysroot *sysroot = settings.sysroot;
    struct arena *arena = sysroot->arena;
    const char *folder = path_join(arena, modulefiles_directory(sysroot), "cuda");
    struct strings toolkits, written;
    bool any = false;
    if (file_type_followed(folder) == FILE_REGULAR) /* the site's own, with no versions */
        return true;
    if (!prefixes_list(sysroot, &toolkits, err) ||
        !file_list_directory(arena, folder, &written, err))
        return false;
    FOR_EACH (toolkit, toolkits)
        strings_add_once(arena, &written, toolkit);
    FOR_EACH (toolkit, written) {
        if (!version_is_dotted(toolkit, 2, 2))
            continue;
        struct prefix prefix = prefix_of(sysroot, toolkit);
        const char *path = path_join(arena, folder, toolkit),
                   *text = strings_contain(toolkits, toolkit)
                               ? modulefile_text(&prefix, settings.tables, path)
                               : NULL;
        bool ours = file_type(path) == FILE_ABSENT ||
                    (file_type(path) == FILE_REGULAR &&
                     text_starts(text_or(file_read_optional(arena, path), ""), HEADING));
        any |= text && ours;
        if (ours && !settings_file_set(pass, path, text, err))
            return false;
    }
    return (any || !pass->writes || disk_remove_if_empty(folder, err)) &&
           (sysroot->own_prefix || settings_file_set(pass, sysroot_name(sysroot, PROFILE_FILE),
                                                     any ? profile_text : NULL, err));
}
