/* The pins nearest to one that was refused, each proven by solving it. */
#include "solver/requests/install.h"

#include "common/package/version.h"
#include "solver/requests/attempt.h"

enum { MOST_SUGGESTED = 3, MOST_TRIED = 200, MOST_COMPONENTS = 4 };

struct alternative {
    const char *text, *upstream, *toolkit;
    int likeness; /* how many of the version's components are as asked */
    bool same_toolkit;
};
DECLARE_LIST(alternatives, struct alternative);

static int nearest_first(const void *left, const void *right)
{
    const struct alternative *a = left, *b = right;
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

struct search {
    struct resolver *resolver;
    const struct request *refused;
    struct alternatives alternatives;
    struct map seen;
};

static void suggest(struct search *search, const char *upstream, const char *toolkit)
{
    struct arena *arena = search->resolver->arena;
    const struct pin *pin = search->refused->pin;
    const char *text = text_equal(pin->name, FAMILY_CUDA)
                           ? text_format(arena, "cuda=%s", upstream)
                           : text_format(arena, "%s=%s+cuda%s", pin->name, upstream, toolkit);
    struct alternative *alternative = map_obtain(arena, &search->seen, text, sizeof *alternative);
    if (!alternative->text)
        LIST_ADD(arena, search->alternatives, alternative);
    *alternative =
        (struct alternative){.text = text,
                             .upstream = upstream,
                             .toolkit = toolkit,
                             .likeness = likeness(arena, pin, upstream),
                             .same_toolkit = text_equal(toolkit, search->refused->toolkit)};
}

/* Whatever any pin on that name could select, one of these selects too. */
static struct alternatives candidates_for(struct resolver *resolver, const struct request *refused)
{
    struct packages anchors = anchors_of(resolver, refused->pin->name);
    struct search search = {.resolver = resolver, .refused = refused};
    FOR_EACH (toolkit, resolver->toolkits) {
        bool has_anchor = false;
        FOR_EACH (package, anchors) {
            if (!package_suits_toolkit(package, toolkit))
                continue;
            suggest(&search, package->upstream, toolkit);
            has_anchor = true;
        }
        if (text_equal(refused->pin->name, FAMILY_CUDA) &&
            (!has_anchor || catalog_state(resolver, toolkit).foreign_release))
            suggest(&search, toolkit, toolkit);
    }
    LIST_SORT(search.alternatives, nearest_first);
    return search.alternatives;
}

/* The whole command is run again, since the other pins may follow this one to its toolkit. */
static bool solves(struct resolver *resolver, struct pins pins, const struct pin *refused,
                   const char *text)
{
    struct pins changed = {0};
    struct pin *replacement = NULL;
    struct plan trial;
    struct error ignored;
    if (!pin_parse(resolver->arena, text, &replacement, &ignored))
        return false;
    FOR_EACH (pin, pins)
        LIST_ADD(resolver->arena, changed, pin == refused ? replacement : pin);
    return install_pins(resolver_for_trials(resolver), changed, &trial, &ignored);
}

const char *nearest_pins(struct resolver *resolver, struct pins pins, const struct request *refused,
                         bool *tried_all)
{
    struct alternatives candidates = candidates_for(resolver, refused);
    struct strings proven = {0};
    for (size_t i = 0; i < candidates.count && i < MOST_TRIED && proven.count < MOST_SUGGESTED; i++)
        if (solves(resolver, pins, refused->pin, candidates.items[i]->text))
            LIST_ADD(resolver->arena, proven, candidates.items[i]->text);
    *tried_all = candidates.count <= MOST_TRIED;
    return proven.count ? strings_join(resolver->arena, proven, ", ") : NULL;
}
