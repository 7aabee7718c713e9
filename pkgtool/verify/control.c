#include "pkgtool/verify/control.h"

#include "common/base/text.h"

static bool failed_on_gpu(const struct check *check, const char *toolkit)
{
    bool used_gpu = check->gpu >= 0 || check->stage == STAGE_NCCL;
    return used_gpu && check->outcome == OUTCOME_FAIL && text_equal(check->toolkit, toolkit);
}

static bool is_same_failure(const struct check *one, const struct check *other)
{
    /* The GPUs work side by side, so chance decides on which of them the probe dies first. */
    if (one->cause_of_death || other->cause_of_death)
        return text_equal(one->cause_of_death, other->cause_of_death);
    return one->gpu == other->gpu && text_equal(one->detail, other->detail);
}

static bool has_same_failure(struct checks control, const struct check *failure)
{
    FOR_EACH (check, control)
        if (check->outcome == OUTCOME_FAIL && check->stage == failure->stage &&
            is_same_failure(check, failure))
            return true;
    return false;
}

bool control_excuse(const struct prefix *prefix, const struct tables *tables,
                    const struct toolkit_state *in_use, const struct verify_options *options,
                    struct checks checks, struct error *err)
{
    struct checks control = {0};
    struct tree tree;
    struct error unreadable;
    bool is_needed = false;
    FOR_EACH (check, checks)
        is_needed |= failed_on_gpu(check, prefix->toolkit);
    if (!is_needed || !in_use || (!in_use->packages.count && !in_use->foreign_release))
        return true;
    if (!tree_read(prefix, tables, in_use->tree, &tree, &unreadable))
        return true; /* there is nothing to compare with, so the failure stands */
    if (!verify_toolkit(prefix, &tree, in_use->packages, options, &control, err))
        return false;
    FOR_EACH (check, checks) {
        if (!failed_on_gpu(check, prefix->toolkit) || !has_same_failure(control, check))
            continue;
        check->outcome = OUTCOME_UNTESTED;
        check->detail = text_format(
            prefix->arena, "what is in use fails the same way, so the change is not to blame: %s",
            check->detail);
    }
    return true;
}
