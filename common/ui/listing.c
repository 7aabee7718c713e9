#include "common/ui/listing.h"

#include "common/base/map.h"
#include "common/ui/table.h"

#include <string.h>

static const char *toolkits(struct arena *arena, const struct package *package)
{
    if (package->apt_only)
        return text_or(package_own_command(package), "apt only");
    if (!package->cuda_suits)
        return "any";
    return strchr(package->cuda_suits, '.') ? package->cuda_suits
                                            : text_format(arena, "%s.x", package->cuda_suits);
}

void package_table_print(struct ui *ui, const char *key, struct packages packages,
                         struct artifact_list artifacts,
                         void (*print)(struct ui *ui, const char *format, ...))
{
    SCRATCH_ARENA(scratch);
    struct table table = {.arena = scratch};
    json_t *array = ui_array(ui, key);
    struct map elsewhere = {0};
    FOR_EACH (artifact, artifacts)
        map_add(scratch, &elsewhere, artifact->file.name);
    LIST_SORT(packages, package_compare);
    TABLE_ROW(&table, "PACKAGE", "VERSION", "ARCH", "CUDA", "SIZE");
    FOR_EACH (package, packages) {
        json_array_append_new(array, package_json(package, NULL));
        if (!map_get(&elsewhere, package->filename))
            TABLE_ROW(&table, package->name, package->version, package->architecture,
                      toolkits(scratch, package), text_size(scratch, package->size));
    }
    if (table.rows.count > 1)
        table_print(&table, ui, print);
}

void artifact_table_print(struct ui *ui, struct artifact_list list,
                          void (*print)(struct ui *ui, const char *format, ...))
{
    SCRATCH_ARENA(scratch);
    struct table packages = {.arena = scratch}, sets = {.arena = scratch};
    json_t *package_array = ui_array(ui, "host_packages"), *file_array = ui_array(ui, "files");
    struct strings set_names = artifacts_groups(scratch, list, true);
    LIST_SORT(list, artifact_compare);
    TABLE_ROW(&packages, "HOST PACKAGE", "VERSION", "ARCH", "SECTION", "SIZE");
    FOR_EACH (artifact, list) {
        if (artifact->kind == ARTIFACT_FILE)
            json_array_append_new(file_array, artifact_json(artifact));
        if (!artifact_is_package(artifact))
            continue;
        json_array_append_new(package_array, artifact_json(artifact));
        TABLE_ROW(&packages, artifact->name, artifact->version, artifact->architecture,
                  text_or(artifact->group, "-"), text_size(scratch, artifact->file.size));
    }
    TABLE_ROW(&sets, "SET", "FILES", "SIZE");
    FOR_EACH (name, set_names) {
        struct artifact_list files = artifacts_in_group(scratch, list, true, name);
        TABLE_ROW(&sets, name, text_format(scratch, "%zu", files.count),
                  text_size(scratch, artifacts_bytes(files)));
    }
    if (packages.rows.count > 1)
        table_print(&packages, ui, print);
    if (sets.rows.count > 1)
        table_print(&sets, ui, print);
}

const char *artifacts_count_text(struct arena *arena, struct artifact_list list)
{
    size_t packages = 0;
    struct strings parts = {0};
    FOR_EACH (artifact, list)
        packages += artifact_is_package(artifact);
    size_t files = list.count - packages;
    if (packages || !files)
        strings_add_format(arena, &parts, "%zu host package%s", packages, text_plural(packages));
    if (files)
        strings_add_format(arena, &parts, "%zu file%s", files, text_plural(files));
    return strings_join(arena, parts, " and ");
}
