#include "pkgtool/commands/commands.h"

#include "common/ui/table.h"

void print_checks(struct ui *ui, struct checks checks)
{
    SCRATCH_ARENA(scratch);
    for (size_t i = 0; i < checks.count;) {
        const char *toolkit = checks.items[i]->toolkit;
        struct table table = {.arena = scratch, .indent = "  "};
        for (; i < checks.count && text_equal(checks.items[i]->toolkit, toolkit); i++) {
            const struct check *check = checks.items[i];
            TABLE_ROW(&table, stage_name(check->stage),
                      check->outcome == OUTCOME_FAIL ? "FAIL" : outcome_status(check->outcome),
                      check->gpu < 0
                          ? check->detail
                          : text_format(scratch, "GPU %d: %s", check->gpu, check->detail));
        }
        ui_say(ui, "Verification of %s:", check_subject(scratch, checks.items[i - 1]));
        table_print(&table, ui, ui_say);
    }
}
