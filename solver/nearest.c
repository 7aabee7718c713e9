/* The pins nearest to one that was refused, each proven by solving it. */
#include "solver/install.h"

#include "common/package/version.h"

enum { MOST_SUGGESTED = 3, MOST_TRIED = 200, MOST_COMPONENTS = 4 };

struct suggestion {
    const char *text, *upstream, *toolkit;
    int likeness; /* how many of the version's components are as asked */
    bool same_toolkit;
};
DECLARE_LIST(suggestions, struct suggestion);

static int nearest_first(const void *left, const void *right)
{
    const struct suggestion *a = left, *b = right;
    if (a->likeness != b->likeness)
        return b->likeness - a->likeness;
    if (a->same_toolkit != b->same_toolkit)
        return a->same_toolkit ? -1 : 1;
    int order = version_compare(b->upstream, a->upstream);
    return order ? order : version_compare(b->toolkit, a->toolkit);
}

static int likeness(struct arena *arena, const struct pin *pin, const char *upstream)
{
    if (pin_accepts_upstream(pin, upstream))
        return MOST_COMPONENTS;
    int count = 0;
    while (pin->version && count + 1 < MOST_COMPONENTS &&
           version_starts_with(upstream, version_head(arena, pin->version, count + 1)))
        count++;
    return count;
}

static struct suggestions candidates_for(const struct resolver *resolver,
                                         const struct request *refused)
{
    struct arena *arena = resolver->arena;
    const struct pin *pin = refused->pin;
    struct packages anchors = anchors_of(resolver, pin->name);
    struct suggestions suggestions = {0};
    struct map seen = {0};
    FOR_EACH (package, anchors) {
        FOR_EACH (toolkit, resolver->toolkits) {
            if (!package_suits_toolkit(package, toolkit))
                continue;
            const char *text =
                text_equal(pin->name, FAMILY_CUDA)
                    ? text_format(arena, "cuda=%s", package->upstream)
                    : text_format(arena, "%s=%s+cuda%s", pin->name, package->upstream, toolkit);
            struct suggestion *suggestion = map_obtain(arena, &seen, text, sizeof *suggestion);
            if (!suggestion->text)
                LIST_ADD(arena, suggestions, suggestion);
            *suggestion = (struct suggestion){text, package->upstream, toolkit,
                                              likeness(arena, pin, package->upstream),
                                              text_equal(toolkit, refused->toolkit)};
        }
    }
    LIST_SORT(suggestions, nearest_first);
    return suggestions;
}

static bool solves(struct resolver *resolver, struct requests requests,
                   const struct request *refused, const struct suggestion *suggestion)
{
    struct requests changed = {0};
    struct pin *pin = NULL;
    const struct pin *at_fault = NULL;
    struct plan trial;
    struct error ignored;
    if (!pin_parse(resolver->arena, suggestion->text, &pin, &ignored))
        return false;
    FOR_EACH (request, requests)
        if (request == refused)
            requests_add(resolver->arena, &changed, pin, suggestion->toolkit);
        else
            LIST_ADD(resolver->arena, changed, request);
    return requests_solve(resolver, changed, &trial, &at_fault, &ignored);
}

bool hint_nearest_pins(struct resolver *resolver, struct requests requests,
                       const struct pin *at_fault, struct error *err)
{
    const struct request *refused = NULL;
    if (resolver->is_trial)
        return false;
    FOR_EACH (request, requests)
        if (request->pin == at_fault)
            refused = request;
    if (!refused)
        return error_hint(err, "replace that pin in the same command, or remove it first");
    struct suggestions candidates = candidates_for(resolver, refused);
    struct strings proven = {0};
    for (size_t i = 0; i < candidates.count && i < MOST_TRIED && proven.count < MOST_SUGGESTED; i++)
        if (solves(resolver, requests, refused, candidates.items[i]))
            LIST_ADD(resolver->arena, proven, candidates.items[i]->text);
    if (proven.count)
        return error_hint(err, "the nearest pins that do solve: %s",
                          strings_join(resolver->arena, proven, ", "));
    return error_hint(
        err,
        "no other pin for %s solves either; remove the cause above, or add a download "
        "that suits to the repository",
        at_fault->name);
}
