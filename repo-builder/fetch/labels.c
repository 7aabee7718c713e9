#include "repo-builder/fetch/labels.h"

#include "common/package/version.h"

enum chance { CHANCE_KNOWN, CHANCE_POSSIBLE, CHANCE_SLIGHT, CHANCE_NONE };

/* Whether the pin accepts some version that starts with `series`. */
static bool series_may_hold(const struct pin *pin, const char *series)
{
    FOR_EACH (bound, pin->bounds) {
        struct relation *only[] = {bound, NULL};
        bool lies_inside =
            !text_equal(bound->version, series) && version_starts_with(bound->version, series);
        if (!lies_inside &&
            !pin_accepts_upstream(&(struct pin){.bounds = {.items = only, .count = 1}}, series))
            return false;
    }
    return !pin->version || version_starts_with(series, pin->version) ||
           version_starts_with(pin->version, series);
}

/* The table may lag behind NVIDIA, so it only decides the order. */
static enum chance component_chance(const struct request *request, const char *toolkit)
{
    bool is_in_table = false, may_hold = false;
    if (text_equal(request_known_toolkit(request), toolkit))
        return CHANCE_KNOWN;
    if (request->facts.numbered_like_toolkit)
        return series_may_hold(request->pin, toolkit) ? CHANCE_POSSIBLE : CHANCE_SLIGHT;
    FOR_EACH (series, request->facts.series) {
        if (!text_equal(series->toolkit, toolkit))
            continue;
        is_in_table = true;
        may_hold |= series_may_hold(request->pin, series->version);
    }
    return may_hold || !is_in_table ? CHANCE_POSSIBLE : CHANCE_SLIGHT;
}

static enum chance chance_of(const struct request *request, const char *label)
{
    struct arena *arena = request->arena;
    /* A fourth number is not always the version's: cuTENSOR's 2.0.2.1 holds 2.0.2.5. */
    const char *series = version_head(arena, label, 3), *build = label_build(arena, label);
    const char *built_for = request_is_for_toolkit(request) ? version_head(arena, label, 2)
                            : build                         ? version_head(arena, build, 1)
                                                            : NULL;
    if (!cuda_versions_agree(request->cuda, built_for) ||
        (request->major && !version_starts_with(series, request->major)))
        return CHANCE_NONE;
    if (request_is_for_toolkit(request) && request->key)
        return component_chance(request, built_for);
    return series_may_hold(request->pin, series) ? CHANCE_POSSIBLE : CHANCE_NONE;
}

struct strings labels_to_try(const struct request *request, struct strings listed)
{
    struct arena *arena = request->arena;
    const char *version = request->pin->version;
    struct strings labels = {0};
    for (enum chance chance = CHANCE_KNOWN; chance < CHANCE_NONE; chance++)
        FOR_EACH (label, listed)
            if (chance_of(request, label) == chance)
                LIST_ADD(arena, labels, label);
    /* A version with three numbers names its manifest, which a listing may lack. */
    if (version_is_dotted(version, 3, 4) &&
        (!request_is_for_toolkit(request) || request_counts_by_release(request))) {
        strings_add_once(arena, &labels, version_head(arena, version, 3));
        strings_add_once(arena, &labels, version);
    }
    return labels;
}
