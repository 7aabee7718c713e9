#include "pkgtool/commands/commands.h"

#include "common/ui/package_table.h"
#include "common/ui/table.h"
#include "pkgtool/repos/available.h"

static bool list_available(struct context *context, struct error *err)
{
    struct available available;
    struct packages carried = {0};
    struct map seen = {0};
    if (!available_load(context, &available, err))
        return false;
    struct packages offered = available_all(&available);
    FOR_EACH (package, offered) {
        if (package->not_carried || map_get(&seen, package->sha256))
            continue;
        map_put(context->arena, &seen, package->sha256, package);
        LIST_ADD(context->arena, carried, package);
    }
    package_table_print(context->ui, "packages", carried, ui_print);
    if (!carried.count)
        ui_say(context->ui, "No package is on offer; see `pkgtool repo list`.");
    return true;
}

static void list_toolkit(const struct context *context, const struct toolkit_state *state)
{
    struct arena *arena = context->arena;
    struct table table = {arena, .indent = "  "};
    struct strings pins = {0};
    bool is_default = text_equal(state->version, context->current.world.default_toolkit);
    FOR_EACH (pin, state->pins)
        LIST_ADD(arena, pins, pin->text);
    FOR_EACH (package, state->packages) {
        json_array_append_new(ui_array(context->ui, "packages"),
                              package_json(package, state->version));
        TABLE_ROW(&table, package->name, package->version,
                  text_size(arena, package->unpacked_size));
    }
    json_array_append_new(ui_array(context->ui, "toolkits"),
                          json_pack("{s:s, s:b, s:b, s:o}", "version", state->version, "default",
                                    is_default, "foreign", state->foreign_release != NULL, "pins",
                                    json_texts(pins)));
    ui_print(context->ui, "CUDA %s%s%s", state->version, is_default ? " (default)" : "",
             state->foreign_release ? ", from another installer" : "");
    table_print(&table, context->ui, ui_print);
    if (pins.count)
        ui_print(context->ui, "  pins: %s", strings_join(arena, pins, " "));
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_CONTEXT(context);
    if (!context_open(&context, call, ACCESS_READ, err))
        return false;
    if (cli_flag(call, "available"))
        return list_available(&context, err);
    ui_set(call->ui, "generation", json_integer(context.current.number));
    ui_array(call->ui, "packages");
    ui_array(call->ui, "toolkits");
    FOR_EACH (state, context.current.world.toolkits)
        list_toolkit(&context, state);
    if (!context.current.world.toolkits.count)
        ui_say(call->ui, "Nothing is installed; `pkgtool list --available` shows what could be.");
    return true;
}

const struct command cmd_list = {
    .name = "list",
    .operands = "",
    .summary = "List what is installed, or what the repositories offer",
    .options = "available",
    .run = run,
};
