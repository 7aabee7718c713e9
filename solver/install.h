/* Pins whose toolkits are settled. */
#pragma once
#include "solver/core/problem.h"

struct request {
    struct pin *pin;
    const char *toolkit;
};
DECLARE_LIST(requests, struct request);

void requests_add(struct arena *arena, struct requests *requests, struct pin *pin,
                  const char *toolkit);
/* The toolkit that a pin names by its suffix, its version or being a part of just one; or NULL. */
const char *named_toolkit(const struct resolver *resolver, const struct pin *pin);
struct plan plan_unchanged(const struct resolver *resolver);
MUST_CHECK bool requests_solve(struct resolver *resolver, struct requests requests,
                               struct plan *plan, const struct pin **at_fault, struct error *err);
MUST_CHECK bool install_pins(struct resolver *resolver, struct pins pins, struct plan *plan,
                             struct error *err);

/* nearest.c. Gives a refusal its hint: pins like `at_fault` with which `requests` do solve. */
bool hint_nearest_pins(struct resolver *resolver, struct requests requests,
                       const struct pin *at_fault, struct error *err);
