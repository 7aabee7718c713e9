#include "pkgtool/commands/query/print_brought.h"

#include "common/ui/listing.h"
#include "common/ui/table.h"
#include "pkgtool/host/brought.h"
#include "pkgtool/python/venvs.h"
#include "solver/host/names.h"

#include <string.h>

static bool is_named(struct strings names, const char *name)
{
    return !names.count || strings_contain(names, name);
}

static size_t list_driver(const struct invocation *call, const struct brought_driver *driver,
                          struct strings names)
{
    if (!driver || !is_named(names, FAMILY_DRIVER))
        return 0;
    ui_set(call->ui, "driver",
           json_pack("{s:o, s:o}", "version", json_text(driver->version), "packaging",
                     json_text(driver->packaging)));
    ui_print(call->ui, "Driver %s, from %s", driver->version,
             driver->runfile ? "NVIDIA's runfile" : "packages");
    return 1;
}

/* Without a name, those that came only as dependencies are just counted. */
static size_t list_host_packages(const struct invocation *call, const struct brought *brought,
                                 struct strings names)
{
    struct table table = {.arena = call->arena, .indent = "  "};
    size_t count = 0;
    FOR_EACH (package, brought->host_packages) {
        const bool was_asked_for = strings_contain(brought->named, package->name);
        if (!is_named(names, package->name))
            continue;
        json_array_append_new(
            ui_array(call->ui, "host_packages"),
            json_pack("{s:o, s:o, s:o, s:o, s:b}", "name", json_text(package->name), "version",
                      json_text(package->version), "architecture", json_text(package->architecture),
                      "sha256", json_text(package->file.sha256), "named", was_asked_for));
        count++;
        if (was_asked_for || names.count || !brought->named.count)
            TABLE_ROW(&table, package->name, package->version,
                      package->file.sha256 ? "" : "since updated by another tool");
    }
    if (count)
        ui_print(call->ui, "Host packages that pkgtool brought");
    table_print(&table, call->ui, ui_print);
    if (count > table.rows.count)
        ui_print(call->ui, "  and %zu more, which --json names", count - table.rows.count);
    return count;
}

static size_t list_sets(const struct invocation *call, const struct sysroot *sysroot,
                        struct brought_sets sets, struct strings names)
{
    struct arena *arena = call->arena;
    size_t count = 0;
    FOR_EACH (set, sets) {
        struct table table = {.arena = arena, .indent = "  "};
        const char *path = sysroot_path(sysroot, set->directory);
        if (!is_named(names, set->name))
            continue;
        json_array_append_new(
            ui_array(call->ui, "sets"),
            json_pack("{s:s, s:o, s:s, s:o}", "name", set->name, "path", json_text(path), "sha256",
                      set_sha256(arena, set->files), "files",
                      json_texts(LIST_TEXTS(arena, file, set->files, file->name))));
        ui_print(call->ui, "The set %s in %s: %s, %s", set->name, path,
                 artifacts_count_text(arena, set->files),
                 text_size(arena, artifacts_bytes(set->files)));
        FOR_EACH (file, set->files)
            if (names.count)
                TABLE_ROW(&table, file->name, text_size(arena, file->file.size));
        table_print(&table, call->ui, ui_print);
        count++;
    }
    return count;
}

bool brought_list(const struct invocation *call, const struct installation *installation,
                  struct strings names, size_t *count, struct error *err)
{
    struct brought brought;
    if (!brought_read(installation->sysroot, installation->db, &brought, err))
        return false;
    *count += list_driver(call, brought.driver, names);
    *count += list_host_packages(call, &brought, names);
    *count += list_sets(call, installation->sysroot, brought.sets, names);
    return true;
}

void venv_list(const struct invocation *call, const struct installation *installation,
               const struct venv *venv, bool with_wheels)
{
    struct arena *arena = call->arena;
    struct table table = {.arena = arena, .indent = "  "};
    const char *path = venv_public_path(installation->sysroot, venv->name);
    json_t *object = venv_json(venv);
    json_set_text(object, "path", path);
    json_array_append_new(ui_array(call->ui, "environments"), object);
    ui_print(call->ui, "%s%s in %s: %zu wheel%s, with %s", venv_label(arena, venv),
             venv->is_held ? " (held)" : "", path, venv->wheels.count,
             text_plural(venv->wheels.count), text_or(venv->interpreter, "Python"));
    FOR_EACH (wheel, venv->wheels)
        if (with_wheels)
            TABLE_ROW(&table, wheel_project(arena, wheel), wheel_version(arena, wheel));
    table_print(&table, call->ui, ui_print);
}

static const char *command_for(struct arena *arena, const struct artifact *artifact)
{
    if (artifact_is_package(artifact))
        return text_format(arena, "host install %s", artifact->name);
    return wheel_is_named(arena, artifact->name)
               ? text_format(arena, "install " VENV_MARK "%s", artifact->group)
               : text_format(arena, "get %s DIR", artifact->group);
}

static struct artifact_list offered_as(struct arena *arena, struct artifact_list artifacts,
                                       const char *text)
{
    const char *version = strchr(text, '='), *name = text_slice(arena, text, strcspn(text, "="));
    return LIST_WHERE(arena, one, artifacts,
                      !one->not_carried &&
                          text_equal(artifact_is_package(one) ? one->name : one->group, name) &&
                          (!version || text_starts(text_or(one->version, ""), version + 1)));
}

static const struct artifact *typical_of(struct arena *arena, struct artifact_list found)
{
    const struct artifact *wheel = LIST_FIND(one, found, wheel_is_named(arena, one->name));
    return wheel ? wheel : found.items[0];
}

bool offered_show(const struct invocation *call, const struct available *available,
                  const char *name, size_t *count, struct error *err)
{
    struct arena *arena = call->arena;
    struct artifact_list artifacts = {0};
    if (!available_artifacts(available, &artifacts, err))
        return false;
    const struct artifact_list found = offered_as(arena, artifacts, name);
    if (!found.count)
        return true;
    artifact_table_print(call->ui, found, ui_print);
    ui_say(call->ui, "That is on offer; `pkgtool %s` brings it.",
           command_for(arena, typical_of(arena, found)));
    *count += found.count;
    return true;
}

bool set_updates_list(const struct invocation *call, const struct installation *installation,
                      const struct available *available, struct table *table, size_t *count,
                      struct error *err)
{
    struct arena *arena = call->arena;
    struct artifact_list artifacts = {0};
    struct brought_sets sets;
    if (!brought_read_sets(installation->sysroot, installation->db, &sets, err) ||
        (sets.count && !available_artifacts(available, &artifacts, err)))
        return false;
    FOR_EACH (set, sets) {
        const struct artifact_list named = artifacts_in_group(arena, artifacts, true, set->name);
        const struct artifact_list first =
            LIST_WHERE(arena, file, named, file->medium == named.items[0]->medium);
        const char *present = set_sha256(arena, set->files), *newer = set_sha256(arena, first);
        if (!first.count || text_equal(present, newer))
            continue;
        json_array_append_new(
            ui_array(call->ui, "outdated_sets"),
            json_pack("{s:s, s:s, s:s}", "name", set->name, "sha256", present, "newer", newer));
        TABLE_ROW(table, "-", set->name, text_slice(arena, present, 8), text_slice(arena, newer, 8),
                  "nothing; apply or get takes it");
        ++*count;
    }
    return true;
}

void hint_at_own_command(const struct invocation *call, struct available *available,
                         struct error *err)
{
    struct arena *arena = call->arena;
    struct artifact_list artifacts = {0};
    if (err->kind != ERROR_UNSATISFIABLE ||
        !available_artifacts(available, &artifacts, ERROR_IGNORED))
        return;
    const struct packages packages = available_all(available);
    FOR_EACH (operand, call->operands) {
        const char *name = text_slice(arena, operand, strcspn(operand, "="));
        const struct artifact_list found = offered_as(arena, artifacts, name);
        if (!text_equal(name, FAMILY_DRIVER) &&
            LIST_ANY(package, packages,
                     (text_equal(package->name, name) || text_equal(package->family, name)) &&
                         !package->apt_only))
            continue;
        const struct package *program = LIST_FIND(
            package, packages, text_equal(package->name, name) && package_own_command(package));
        if (program || text_equal(name, FAMILY_DRIVER))
            error_replace_hint(err, "that is no part of a toolkit; `%s` brings it",
                               program ? package_own_command(program) : "pkgtool driver install");
        else if (text_equal(name, HOST_COMPILER) || text_equal(name, HOST_UPDATES) ||
                 text_equal(name, HOST_DRIVER_TOOLS))
            error_replace_hint(err, "that is for apt or dnf: `pkgtool host install %s`", name);
        else if (found.count)
            error_replace_hint(err, "%s is a %s, which `pkgtool %s` brings", name,
                               artifact_is_package(found.items[0]) ? "host package" : "set",
                               command_for(arena, typical_of(arena, found)));
    }
}

bool explain_unknown_removal(struct installation *installation, struct error *err)
{
    struct arena *arena = installation->arena;
    struct available available;
    struct artifact_list artifacts = {0};
    struct brought brought;
    if (err->cause != CAUSE_BAD_NAME ||
        !brought_read(installation->sysroot, installation->db, &brought, ERROR_IGNORED) ||
        !installation_load_available(installation, &available, ERROR_IGNORED) ||
        !available_artifacts(&available, &artifacts, ERROR_IGNORED))
        return false;
    const char *name = text_copy(arena, err->subject);
    const struct artifact_list offered = offered_as(arena, artifacts, name);
    if (text_equal(name, FAMILY_DRIVER) || text_starts(name, PACKAGE_DRIVER))
        return error_fail(err, ERROR_UNSATISFIABLE, CAUSE("the driver is no part of a toolkit"),
                          HINT("use `pkgtool driver uninstall`"));
    if (LIST_ANY(one, offered, artifact_is_package(one)) ||
        LIST_ANY(one, brought.host_packages, text_equal(one->name, name)))
        return error_fail(err, ERROR_UNSATISFIABLE,
                          CAUSE("%s is a host package, which pkgtool does not remove", name),
                          HINT("remove it with apt or dnf"));
    if (offered.count || LIST_ANY(set, brought.sets, text_equal(set->name, name)))
        return error_fail(
            err, ERROR_UNSATISFIABLE, CAUSE("%s is a set, which pkgtool does not remove", name),
            HINT("delete its folder, or for its Python environment, name " VENV_MARK "%s", name));
    if (LIST_ANY(package, available_all(&available), text_equal(package->name, name)))
        return error_fail(err, ERROR_UNSATISFIABLE,
                          CAUSE("%s is not installed in any toolkit", name),
                          HINT("`pkgtool list` shows what is installed"));
    return false;
}
