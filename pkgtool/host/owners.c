#include "pkgtool/host/owners.h"

#include "common/base/path.h"
#include "common/system/process.h"

#include <string.h>

struct owners {
    struct strings packages;
    const char *example; /* one of the files */
};

static bool ask_dpkg(const struct prefix *prefix, struct strings paths, struct owners *owners,
                     struct error *err)
{
    const struct context *context = prefix->context;
    const char *directory = context_path(context, "var/lib/dpkg/info");
    struct map wanted = {0};
    struct strings names;
    FOR_EACH (path, paths) {
        map_put(prefix->arena, &wanted, path_name(path), path);
        map_put(prefix->arena, &wanted, prefix_public(prefix, path), path);
    }
    if (!file_list_directory(prefix->arena, directory, &names, err))
        return false;
    FOR_EACH (name, names) {
        SCRATCH_ARENA(scratch);
        if (!text_ends(name, ".list"))
            continue;
        struct strings lines = strings_split(
            scratch, file_read_optional(scratch, path_join(scratch, directory, name)), "\n");
        FOR_EACH (line, lines) {
            const char *file =
                map_get(&wanted, path_name(line)) ? context_name(context, line) : NULL;
            if (!file || !map_get(&wanted, file))
                continue;
            owners->example = file;
            strings_add_once(prefix->arena, &owners->packages,
                             text_slice(prefix->arena, name, strlen(name) - strlen(".list")));
        }
    }
    return true;
}

/* rpm's database has had three formats, so only the host's own rpm can be trusted to read it. */
static bool ask_rpm(const struct prefix *prefix, struct strings paths, struct owners *owners,
                    struct error *err)
{
    const struct context *context = prefix->context;
    const char *program = process_find(prefix->arena, "rpm");
    if (!program || file_type_followed(context_path(context, "var/lib/rpm")) != FILE_DIRECTORY)
        return true;
    FOR_EACH (path, paths) {
        const char *file = prefix_public(prefix, path);
        const char *inside = path_join(prefix->arena, "/", path_below(file, context->root));
        const char *argv[] = {program,         "--root",           context->root, "-qf",
                              "--queryformat", "owner %{NAME}\\n", inside,        NULL};
        const struct process process = {{argv, COUNT_OF(argv) - 1}, .silence_seconds = 60};
        struct process_result result;
        if (!process_run(prefix->arena, &process, &result, err))
            return false;
        const char *owner = text_capture(prefix->arena, result.output, "^owner (.+)$");
        if (owner) {
            owners->example = file;
            strings_add_once(prefix->arena, &owners->packages, owner);
        }
    }
    return true;
}

bool owners_check(const struct prefix *prefix, struct strings paths, struct error *err)
{
    struct owners owners = {0};
    if (paths.count && !ask_dpkg(prefix, paths, &owners, err))
        return false;
    bool by_dpkg = owners.packages.count > 0;
    if (!by_dpkg && paths.count && !ask_rpm(prefix, paths, &owners, err))
        return false;
    if (!owners.packages.count)
        return true;
    struct strings quoted = {0};
    FOR_EACH (package, owners.packages)
        LIST_ADD(prefix->arena, quoted, text_shell_quote(prefix->arena, package));
    error_set(err, ERROR_UNSATISFIABLE, "%s is in the way, and belongs to a package of %s",
              owners.example, by_dpkg ? "dpkg" : "rpm");
    return error_hint(err, "remove that first: %s remove %s", by_dpkg ? "apt-get" : "dnf",
                      strings_join(prefix->arena, quoted, " "));
}
