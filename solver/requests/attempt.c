#include "solver/requests/attempt.h"

#include "solver/overrule.h"

struct resolver *resolver_for_trials(const struct resolver *resolver)
{
    struct resolver *copy = NEW(resolver->arena, struct resolver);
    *copy = *resolver;
    copy->is_trial = true;
    return copy;
}

static bool succeeds_without(const struct resolver *resolver, unsigned fields, attempt_fn *attempt,
                             const void *request)
{
    const struct machine machine = machine_without(resolver->machine, fields);
    struct resolver trial = *resolver;
    struct plan plan;
    struct error ignored;
    trial.is_trial = true;
    trial.machine = &machine;
    return attempt(&trial, request, &plan, &ignored);
}

bool attempt_run(struct resolver *resolver, attempt_fn *attempt, const void *request,
                 struct plan *plan, struct error *err)
{
    unsigned fields = EVERY_FIELD & ~resolver->machine->ignored;
    if (attempt(resolver, request, plan, err))
        return true;
    if (resolver->is_trial || err->kind != ERROR_UNSATISFIABLE ||
        !succeeds_without(resolver, fields, attempt, request))
        return false;
    for (unsigned field = 1; field < EVERY_FIELD; field <<= 1)
        if (fields & field && succeeds_without(resolver, fields & ~field, attempt, request))
            fields &= ~field;
    return hint_overruling(resolver->arena, fields, err);
}
