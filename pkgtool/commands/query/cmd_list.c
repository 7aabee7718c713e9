#include "pkgtool/commands/commands.h"

#include "common/package/version.h"
#include "common/ui/listing.h"
#include "common/ui/table.h"
#include "pkgtool/commands/query/print_brought.h"
#include "pkgtool/repository/available.h"

/* `toolkit` is NULL for a package that is not installed. */
static bool is_selected(struct pins pins, const struct package *package, const char *toolkit)
{
    return LIST_ANY(pin, pins,
                    pin_selects(pin, package) &&
                        (!toolkit || !pin->cuda || version_starts_with(toolkit, pin->cuda))) ||
           !pins.count;
}

static bool list_available(const struct invocation *call, struct installation *installation,
                           struct pins pins, struct error *err)
{
    struct available available;
    struct packages carried = {0};
    struct map seen = {0};
    struct artifact_list artifacts = {0};
    if (!installation_load_available(installation, &available, err) ||
        !available_artifacts(&available, &artifacts, err))
        return false;
    FOR_EACH (package, available_at_hand(&available)) {
        if (!is_selected(pins, package, NULL) || (call->operands.count && !pins.count) ||
            !map_add(installation->arena, &seen, package->sha256))
            continue;
        LIST_ADD(installation->arena, carried, package);
    }
    FOR_EACH (package, available_all(&available))
        if (package->deltas && is_selected(pins, package, NULL) &&
            map_add(installation->arena, &seen, package->sha256))
            event_note(call->events,
                       "%s is not on offer: it came as a delta, and this machine lacks its base",
                       package_label(installation->arena, package));
    const struct artifact_list all_artifacts = artifacts_carried(installation->arena, artifacts);
    artifacts = (struct artifact_list){0};
    FOR_EACH (one, all_artifacts)
        if (!call->operands.count || strings_contain(call->operands, one->name) ||
            strings_contain(call->operands, text_format(call->arena, VENV_MARK "%s", one->group)) ||
            strings_contain(call->operands, one->group))
            LIST_ADD(call->arena, artifacts, one);
    package_table_print(call->ui, "packages", carried, artifacts, ui_print);
    artifact_table_print(call->ui, artifacts, ui_print);
    if (!carried.count && !artifacts.count)
        ui_say(call->ui, "No %spackage is on offer; see `pkgtool repo list`.",
               call->operands.count ? "such " : "");
    return true;
}

static void list_toolkit(const struct invocation *call, const struct installation *installation,
                         const struct toolkit_state *state, struct pins wanted)
{
    struct arena *arena = installation->arena;
    struct table table = {.arena = arena, .indent = "  "};
    bool is_default = text_equal(state->version, installation->current.world.default_toolkit);
    struct strings pins = LIST_TEXTS(arena, pin, state->pins, pin->text);
    FOR_EACH (package, state->packages) {
        if (!is_selected(wanted, package, state->version))
            continue;
        json_array_append_new(ui_array(call->ui, "packages"),
                              package_json(package, state->version));
        TABLE_ROW(&table, package->name, package->version,
                  text_size(arena, package->unpacked_size));
    }
    if (wanted.count && !table.rows.count)
        return;
    json_array_append_new(ui_array(call->ui, "toolkits"),
                          json_pack("{s:s, s:b, s:b, s:o}", "version", state->version, "default",
                                    is_default, "foreign", state->foreign_release != NULL, "pins",
                                    json_texts(pins)));
    ui_print(call->ui, "CUDA %s%s%s", state->version, is_default ? " (default)" : "",
             state->foreign_release ? ", from another installer" : "");
    table_print(&table, call->ui, ui_print);
    if (pins.count)
        ui_print(call->ui, "  pins: %s", strings_join(arena, pins, " "));
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_SESSION(session);
    struct installation *installation = &session.installation;
    struct pins pins = {0};
    struct venvs venvs = {0};
    struct strings words = {0};
    if (!venvs_take_pins(call->arena, call->operands, &venvs, &words, err) ||
        !pins_parse(call->arena, words, &pins, err) ||
        !open_session(&session, call, ACCESS_READ, err))
        return false;
    if (call->options->available)
        return list_available(call, installation, pins, err);
    ui_set(call->ui, "generation", json_integer(installation->current.number));
    ui_array(call->ui, "packages");
    const json_t *toolkits = ui_array(call->ui, "toolkits");
    FOR_EACH (state, installation->current.world.toolkits)
        if (pins.count || !venvs.count)
            list_toolkit(call, installation, state, pins);
    const json_t *environments = ui_array(call->ui, "environments");
    FOR_EACH (venv, installation->current.world.venvs)
        if (!call->operands.count || LIST_ANY(pin, venvs, venv_pin_accepts(pin, venv)))
            venv_list(call, installation, venv, venvs.count);
    size_t count = json_array_size(toolkits) + json_array_size(environments);
    if (!brought_list(call, installation, call->operands, &count, err))
        return false;
    if (!count)
        ui_say(call->ui, "Nothing %sis installed; `pkgtool list --available` shows what could be.",
               call->operands.count ? "that matches " : "");
    return true;
}

const struct command cmd_list = {
    .name = "list",
    .operands = "[PIN...]",
    .summary = "List what is installed, or what the repositories offer",
    .example = "--available cudnn",
    .options = OPTION(AVAILABLE),
    .run = run,
};
