/* A hint must be true, so each is proven by trying it. */
#pragma once
#include "solver/core/catalog.h"

typedef bool attempt_fn(struct resolver *resolver, const void *request, struct plan *plan,
                        struct error *err);

/* A copy that shares the catalog, and spends no time on the hints of its own refusals. */
struct resolver *resolver_for_trials(const struct resolver *resolver);
/* Runs `attempt`. Its refusal names the fewest --ignore options with which it would succeed. */
MUST_CHECK bool attempt_run(struct resolver *resolver, attempt_fn *attempt, const void *request,
                            struct plan *plan, struct error *err);
