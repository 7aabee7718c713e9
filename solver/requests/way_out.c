/* The hint of a refused install. Each way out that it names was tried, and solved. */
#include "solver/requests/attempt.h"
#include "solver/requests/install.h"

#include "common/package/compat.h"

struct refusal {
    struct resolver *resolver; /* for trials */
    struct arena *arena;
    struct pins pins;
    const char *toolkit;
};

static struct pin *pin_in_toolkit(const struct refusal *refusal, const char *name)
{
    struct pin *pin = NULL;
    struct error ignored;
    const char *text =
        text_format(refusal->arena, text_equal(name, FAMILY_CUDA) ? "%s=%s" : "%s+cuda%s", name,
                    refusal->toolkit);
    return pin_parse(refusal->arena, text, &pin, &ignored) ? pin : NULL;
}

static bool solves_with(const struct refusal *refusal, struct pins more)
{
    struct pins all = {0};
    struct plan plan;
    struct error ignored;
    FOR_EACH (pin, refusal->pins)
        LIST_ADD(refusal->arena, all, pin);
    FOR_EACH (pin, more)
        LIST_ADD(refusal->arena, all, pin);
    return install_pins(refusal->resolver, all, &plan, &ignored);
}

static bool solves_after_removing(const struct refusal *refusal, struct pins going)
{
    struct resolver *after = resolver_for_trials(refusal->resolver);
    struct plan plan;
    struct error ignored;
    if (!resolver_remove(refusal->resolver, going, &plan, &ignored))
        return false;
    after->world = plan.world;
    return install_pins(after, refusal->pins, &plan, &ignored);
}

typedef bool remedy_fn(const struct refusal *refusal, struct pins pins);

/* Leaves out each that the remedy works without, and gives the texts of the rest; or NULL. */
static const char *fewest_that_help(const struct refusal *refusal, struct pins pins,
                                    remedy_fn *remedy)
{
    struct strings texts = {0};
    if (!pins.count || !remedy(refusal, pins))
        return NULL;
    for (size_t i = pins.count; i > 0; i--) {
        struct pins rest = {0};
        FOR_EACH (pin, pins)
            if (pin != pins.items[i - 1])
                LIST_ADD(refusal->arena, rest, pin);
        if (rest.count && remedy(refusal, rest))
            pins = rest;
    }
    FOR_EACH (pin, pins)
        LIST_ADD(refusal->arena, texts, pin->text);
    return strings_join(refusal->arena, texts, " ");
}

/* The names of the remembered pins that the command does not replace, without their versions. */
static struct pins earlier_names(const struct refusal *refusal)
{
    struct pins remembered = catalog_state(refusal->resolver, refusal->toolkit).pins, bare = {0};
    struct strings seen = {0};
    FOR_EACH (pin, refusal->pins)
        LIST_ADD(refusal->arena, seen, pin->name);
    FOR_EACH (old, remembered) {
        struct pin *pin =
            strings_contain(seen, old->name) ? NULL : pin_in_toolkit(refusal, old->name);
        LIST_ADD(refusal->arena, seen, old->name);
        if (pin)
            LIST_ADD(refusal->arena, bare, pin);
    }
    return bare;
}

static void hint_way_past_earlier_pins(const struct refusal *refusal, struct error *err)
{
    struct pins earlier = earlier_names(refusal);
    const char *loosened = fewest_that_help(refusal, earlier, solves_with);
    const char *removed =
        loosened ? NULL : fewest_that_help(refusal, earlier, solves_after_removing);
    if (loosened)
        error_extend_hint(err, "to loosen what was pinned earlier, add %s to the command",
                          loosened);
    else if (removed)
        error_extend_hint(err, "it solves after `pkgtool remove %s`", removed);
}

static const char *way_by_compat(const struct refusal *refusal)
{
    struct packages family = catalog_family(refusal->resolver, FAMILY_CUDA);
    FOR_EACH (package, family) {
        struct pins alone = {0};
        struct pin *pin = NULL;
        struct error ignored;
        if (!package_is_compat(package) || !package_suits_toolkit(package, refusal->toolkit) ||
            !pin_parse(refusal->arena, package->name, &pin, &ignored))
            continue;
        LIST_ADD(refusal->arena, alone, pin);
        if (solves_with(refusal, alone))
            return text_format(refusal->arena,
                               "to keep this driver on a data-centre GPU, add %s to the command",
                               package->name);
    }
    return NULL;
}

bool hint_ways_out(struct resolver *resolver, struct pins pins, const struct request *refused,
                   struct error *err)
{
    struct arena *arena = resolver->arena;
    bool tried_all = false;
    if (resolver->is_trial || err->hint[0])
        return false;
    const struct refusal refusal = {.resolver = resolver_for_trials(resolver),
                                    .arena = arena,
                                    .pins = pins,
                                    .toolkit = refused->toolkit};
    const char *nearest = refused->pin ? nearest_pins(resolver, pins, refused, &tried_all) : NULL;
    const char *compat = refused->toolkit ? way_by_compat(&refusal) : NULL;
    if (refused->toolkit)
        hint_way_past_earlier_pins(&refusal, err);
    if (compat)
        error_extend_hint(err, "%s", compat);
    if (nearest)
        error_extend_hint(err, "the nearest pins that do solve: %s", nearest);
    return error_hint(
        err, "%sremove the cause above, or add a download that suits to the repository",
        tried_all ? text_format(arena, "no other pin for %s solves either; ", refused->pin->name)
                  : "");
}
