#include "pkgtool/verify/verification.h"

#include "common/base/text.h"

const char *outcome_status(enum outcome outcome)
{
    return outcome_word(outcome == OUTCOME_UNTESTED ? OUTCOME_SKIP : outcome);
}

void checks_add(struct arena *arena, struct checks *checks, struct check check)
{
    struct check *copy = NEW(arena, struct check);
    *copy = check;
    LIST_ADD(arena, *checks, copy);
}

const struct check *checks_find(struct checks checks, enum outcome outcome)
{
    FOR_EACH (check, checks)
        if (check->outcome == outcome)
            return check;
    return NULL;
}

const char *checks_result(struct checks checks)
{
    if (!checks.count)
        return "not-run";
    if (checks_find(checks, OUTCOME_FAIL))
        return "failed";
    return checks_find(checks, OUTCOME_UNTESTED) ? "gpu-not-tested" : "passed";
}

json_t *checks_json(struct checks checks)
{
    json_t *array = json_array();
    FOR_EACH (check, checks) {
        json_t *object = json_object();
        json_set_text(object, "stage", stage_name(check->stage));
        json_set_text(object, "status", outcome_status(check->outcome));
        json_set_text(object, "detail", check->detail);
        json_set_text(object, "toolkit", check->toolkit);
        if (check->gpu >= 0)
            json_object_set_new(object, "gpu", json_integer(check->gpu));
        json_array_append_new(array, object);
    }
    return json_pack("{s:s, s:o}", "result", checks_result(checks), "checks", array);
}

bool checks_judge(struct checks checks, enum error_kind untested_kind, struct error *err)
{
    const struct check *check = checks_find(checks, OUTCOME_FAIL);
    if (check)
        return error_set(err, ERROR_VERIFICATION, "CUDA %s failed at the %s stage: %s",
                         check->toolkit, stage_name(check->stage), check->detail);
    check = checks_find(checks, OUTCOME_UNTESTED);
    if (!check || !untested_kind)
        return true;
    return error_fail(err, untested_kind, CAUSE("the GPU was not tested: %s", check->detail),
                      HINT("run it again where a GPU and its driver are at hand"));
}
