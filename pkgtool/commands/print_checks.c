#include "pkgtool/commands/commands.h"

#include "common/ui/table.h"

static bool is_skip(const struct check *check)
{
    return check->outcome == OUTCOME_SKIP || check->outcome == OUTCOME_UNTESTED;
}

/* The driver's stage says why there was no GPU. */
static const char *reason_for(struct checks checks, const struct check *check)
{
    FOR_EACH (other, checks)
        if (text_equal(check->detail, NO_GPU_DETAIL) && other->stage == STAGE_DRIVER &&
            is_skip(other) && other->gpu < 0 && text_equal(other->toolkit, check->toolkit))
            return other->detail;
    return check->detail;
}

static bool skipped_alike(struct checks checks, const struct check *left, const struct check *right)
{
    return is_skip(left) && is_skip(right) && text_equal(left->toolkit, right->toolkit) &&
           left->gpu == right->gpu &&
           text_equal(reason_for(checks, left), reason_for(checks, right));
}

/* Stages that were skipped for one reason share the row of the first. */
static void add_row(struct table *table, struct checks checks, size_t index)
{
    const struct check *check = checks.items[index];
    const char *detail = check->gpu < 0
                             ? check->detail
                             : text_format(table->arena, "GPU %d: %s", check->gpu, check->detail);
    struct strings stages = {0};
    for (size_t i = 0; i < checks.count; i++) {
        if (!skipped_alike(checks, check, checks.items[i]))
            continue;
        if (i < index)
            return;
        strings_add_once(table->arena, &stages, stage_name(checks.items[i]->stage));
    }
    if (stages.count > 1)
        TABLE_ROW(
            table, text_format(table->arena, "%zu stages", stages.count),
            outcome_status(check->outcome),
            text_format(table->arena, "%s: %s", strings_join(table->arena, stages, ", "), detail));
    else
        TABLE_ROW(table, stage_name(check->stage),
                  check->outcome == OUTCOME_FAIL ? "FAIL" : outcome_status(check->outcome), detail);
}

void print_checks(struct ui *ui, struct checks checks)
{
    SCRATCH_ARENA(scratch);
    for (size_t i = 0; i < checks.count;) {
        const char *toolkit = checks.items[i]->toolkit;
        struct table table = {.arena = scratch, .indent = "  "};
        for (; i < checks.count && text_equal(checks.items[i]->toolkit, toolkit); i++)
            add_row(&table, checks, i);
        ui_say(ui, "Verification of %s:", check_subject(scratch, checks.items[i - 1]));
        table_print(&table, ui, ui_say);
    }
}
