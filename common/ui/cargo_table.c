#include "common/ui/cargo_table.h"

#include "common/ui/table.h"

void cargo_table_print(struct ui *ui, struct cargo_list list,
                       void (*print)(struct ui *ui, const char *format, ...))
{
    SCRATCH_ARENA(scratch);
    struct table packages = {.arena = scratch}, sets = {.arena = scratch};
    json_t *package_array = ui_array(ui, "host_packages"), *file_array = ui_array(ui, "files");
    struct strings set_names = cargo_groups(scratch, list, true);
    LIST_SORT(list, cargo_compare);
    TABLE_ROW(&packages, "HOST PACKAGE", "VERSION", "ARCH", "SECTION", "SIZE");
    FOR_EACH (cargo, list) {
        if (cargo->kind == CARGO_FILE)
            json_array_append_new(file_array, cargo_json(cargo));
        if (!cargo_is_package(cargo))
            continue;
        json_array_append_new(package_array, cargo_json(cargo));
        TABLE_ROW(&packages, cargo->name, cargo->version, cargo->architecture,
                  text_or(cargo->group, "-"), text_size(scratch, cargo->file.size));
    }
    TABLE_ROW(&sets, "SET", "FILES", "SIZE");
    FOR_EACH (name, set_names) {
        struct cargo_list files = cargo_in_group(scratch, list, true, name);
        TABLE_ROW(&sets, name, text_format(scratch, "%zu", files.count),
                  text_size(scratch, cargo_bytes(files)));
    }
    if (packages.rows.count > 1)
        table_print(&packages, ui, print);
    if (sets.rows.count > 1)
        table_print(&sets, ui, print);
}

const char *cargo_count_text(struct arena *arena, struct cargo_list list)
{
    size_t packages = 0;
    struct strings parts = {0};
    FOR_EACH (cargo, list)
        packages += cargo_is_package(cargo);
    size_t files = list.count - packages;
    if (packages || !files)
        LIST_ADD(arena, parts,
                 text_format(arena, "%zu host package%s", packages, text_plural(packages)));
    if (files)
        LIST_ADD(arena, parts, text_format(arena, "%zu file%s", files, text_plural(files)));
    return strings_join(arena, parts, " and ");
}
