/* install --framework: the toolkit and libraries that suit some frameworks and this machine. */
#include "common/package/compat.h"
#include "common/package/version.h"
#include "solver/core/catalog.h"
#include "solver/core/problem.h"
#include "solver/machine.h"
#include "solver/requests/install.h"

#include <string.h>

static bool is_at_hand(const struct problem *problem, const struct package *package)
{
    return problem_admits(problem, package) &&
           (!package->not_carried || problem_has_installed(problem, package));
}

/* Of a library, a build that suits the GPUs counts; of a toolkit, any that is whole. */
static bool is_offered(struct problem *problem, const struct goal *goal)
{
    const struct resolver *resolver = problem->resolver;
    FOR_EACH (choice, goal->choices) {
        struct judgement judgement = {0};
        bool whole = true;
        FOR_EACH (package, choice->packages) {
            machine_judge_package(problem->arena, resolver->machine, resolver->tables, package,
                                  &judgement);
            whole &= is_at_hand(problem, package);
        }
        if (whole && !judgement.objections.count)
            return true;
    }
    return false;
}

static void find_missing_parts(const struct problem *problem, const struct family_facts *family,
                               struct strings *missing)
{
    FOR_EACH (library, family->needs) {
        struct packages holders =
            catalog_toolkit_library(problem->resolver, library, problem->state.version);
        if (!problem->state.foreign_release &&
            !LIST_ANY(package, holders, is_at_hand(problem, package)))
            strings_add_once(problem->arena, missing, library);
    }
}

/* Adds what the repositories lack, so that one trip brings it all and nothing more. False when the
 * machine could not run that toolkit anyway. */
static bool find_missing(struct resolver *resolver, const char *toolkit, struct strings pins,
                         struct strings *missing)
{
    struct arena *arena = resolver->arena;
    struct problem problem = {
        .resolver = resolver, .arena = arena, .state = catalog_state(resolver, toolkit)};
    struct judgement judgement = {0};
    struct pins parsed = {0};
    bool has_toolkit = true;
    machine_judge_with_compat(arena, resolver->machine, resolver->tables, toolkit,
                              packages_find_compat(problem.state.packages), &judgement);
    if (judgement.objections.count || !pins_parse(arena, pins, &parsed, ERROR_IGNORED))
        return false;
    FOR_EACH (pin, parsed) { /* the toolkit's is the first */
        const struct family_facts *family = tables_family(resolver->tables, pin->name);
        const struct goal *goal = problem_add_goal(&problem, pin, true);
        bool offered = is_offered(&problem, goal);
        has_toolkit &= offered || family;
        if (!offered)
            strings_add_format(arena, missing, "%s%s", family ? pin->text : "the toolkit",
                               goal->choices.count ? " in a build that suits this machine" : "");
        if (family && has_toolkit)
            find_missing_parts(&problem, family, missing);
    }
    return true;
}

struct framework {
    const char *label; /* "tensorflow 2.15" */
    const struct framework_release *release;
};
DECLARE_LIST(frameworks, struct framework);

static bool find_release(const struct resolver *resolver, const char *text, struct framework *found,
                         struct error *err)
{
    struct arena *arena = resolver->arena;
    struct strings parts = strings_split(arena, text_lower(arena, text), "="), names = {0},
                   known = {0};
    if (parts.count != 2 || !version_is_dotted(parts.items[1], 2, 4))
        return error_fail(err, ERROR_USAGE,
                          CAUSE("--framework takes a framework and its version, not '%s'", text),
                          HINT("write it as in --framework tensorflow=2.15"));
    const char *name = parts.items[0], *version = parts.items[1];
    FOR_EACH (alias, resolver->tables->framework_aliases)
        name = text_or(text_after(alias, text_format(arena, "%s=", name)), name);
    FOR_EACH (release, resolver->tables->frameworks) {
        strings_add_once(arena, &names, release->framework);
        if (!text_equal(release->framework, name))
            continue;
        *found = (struct framework){.label = text_format(arena, "%s %s", name, version),
                                    .release = release};
        if (range_accepts(release->versions, version))
            return true;
        LIST_ADD_ALL(arena, known, strings_split(arena, release->versions, "<>=,"));
    }
    if (known.count)
        return error_fail(err, ERROR_UNSATISFIABLE,
                          CAUSE("the tables know %s from %s to %s, but not %s", name,
                                known.items[0], known.items[known.count - 1], version),
                          HINT("give the pins that its documentation names, or use a repository "
                               "from a newer repo-builder"));
    const char *nearest = strings_nearest(names, name);
    error_set(err, ERROR_UNSATISFIABLE, "the tables know no framework called '%s'", name);
    return nearest ? error_hint(err, "did you mean '%s'?", nearest)
                   : error_hint(err, "they know %s", strings_join(arena, names, ", "));
}

static const char *describe_toolkits(struct arena *arena, const struct framework_release *release)
{
    struct strings ranges = {0};
    FOR_EACH (build, release->builds)
        strings_add_once(arena, &ranges, text_or(text_after(build->cuda, "="), build->cuda));
    return strings_join(arena, ranges, " or ");
}

/* Nothing is installed for it, but one of its builds must run on this driver and these GPUs. */
static bool check_self_contained(const struct resolver *resolver, const struct framework *framework,
                                 struct strings *notes, struct error *err)
{
    struct arena *arena = resolver->arena;
    struct strings usable = {0}, causes = {0};
    bool is_gpu_too_new = false;
    FOR_EACH (build, framework->release->builds) {
        const char *toolkit = text_or(text_after(build->cuda, "="), build->cuda);
        struct judgement judgement = {0};
        machine_judge_toolkit(arena, resolver->machine, resolver->tables, toolkit, &judgement);
        const char *too_new =
            machine_is_newer_than(arena, resolver->machine, resolver->tables, toolkit);
        if (too_new)
            LIST_ADD(arena, judgement.objections, too_new);
        is_gpu_too_new = too_new != NULL;
        LIST_ADD_ALL(arena, causes, judgement.objections);
        if (!judgement.objections.count)
            LIST_ADD(arena, usable, toolkit);
    }
    if (!usable.count)
        return error_fail(
            err, ERROR_UNSATISFIABLE,
            CAUSE("%s brings its own libraries, but none of its builds runs here:\n  - %s",
                  framework->label, strings_join(arena, causes, "\n  - ")),
            HINT("%s %s",
                 is_gpu_too_new ? "choose a newer" : "upgrade the driver, or choose an older",
                 framework->release->framework));
    const char *builds = strings_join(arena, usable, " or "), *driver = resolver->machine->driver;
    const char *floor =
        text_or(tables_toolkit(resolver->tables, usable.items[0]).driver_floor, "?");
    const char *verdict =
        driver
            ? text_format(arena, "driver %s runs its build for CUDA %s", driver, builds)
            : text_format(arena, "no driver was found, and its builds for CUDA %s need %s or newer",
                          builds, floor);
    strings_add_format(arena, notes,
                       "%s brings its own CUDA, cuDNN and NCCL and needs only the driver; %s",
                       framework->label, verdict);
    return true;
}

/* One toolkit's case: its pins, and how far it is from what the frameworks were built with. */
struct candidate {
    const char *toolkit, *objection;
    struct strings pins;
    const char *several_gpus; /* the pin that is needed with more than one, or NULL */
    size_t distance;
    bool present;
};
DECLARE_LIST(candidates, struct candidate);

/* Two frameworks' ranges for one library become one pin. */
static const char *merge_pin(struct arena *arena, const char *earlier, const char *pin)
{
    const char *range = pin + strcspn(pin, "<>");
    return !earlier || strstr(earlier, range) ? text_or(earlier, pin)
                                              : text_format(arena, "%s,%s", earlier, range);
}

static void add_pin(struct arena *arena, struct strings *pins, const char *pin)
{
    for (size_t i = 0; i < pins->count; i++) {
        if (strncmp(pins->items[i], pin, strcspn(pin, "<>") + 1) == 0) {
            pins->items[i] = merge_pin(arena, pins->items[i], pin);
            return;
        }
    }
    LIST_ADD(arena, *pins, pin);
}

static struct candidate *consider(const struct resolver *resolver, struct frameworks frameworks,
                                  const char *toolkit)
{
    struct arena *arena = resolver->arena;
    struct toolkit_state state = catalog_state(resolver, toolkit);
    struct candidate *candidate =
        NEW_WITH(arena, struct candidate, .toolkit = toolkit,
                 .present = state.packages.count || state.foreign_release);
    strings_add_format(arena, &candidate->pins, "cuda=%s", toolkit);
    FOR_EACH (framework, frameworks) {
        struct framework_builds builds = framework->release->builds;
        size_t index = 0;
        while (index < builds.count && !range_accepts(builds.items[index]->cuda, toolkit))
            index++;
        if (index == builds.count) {
            candidate->objection = text_format(arena, "%s needs CUDA %s", framework->label,
                                               describe_toolkits(arena, framework->release));
            break;
        }
        candidate->distance += index;
        FOR_EACH (pin, builds.items[index]->pins)
            add_pin(arena, &candidate->pins, pin);
        if (framework->release->several_gpus)
            candidate->several_gpus =
                merge_pin(arena, candidate->several_gpus, framework->release->several_gpus);
    }
    return candidate;
}

static int best_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (a->present != b->present)
        return a->present ? -1 : 1;
    if (a->distance != b->distance)
        return a->distance < b->distance ? -1 : 1;
    return version_compare(b->toolkit, a->toolkit);
}

static bool try_pins(struct resolver *resolver, struct candidate *candidate,
                     const char *several_gpus, struct pins extra, struct plan *plan)
{
    struct arena *arena = resolver->arena;
    struct requests requests = {0};
    struct pins pins = {0};
    struct error err;
    if (!pins_parse(arena, candidate->pins, &pins, &err) ||
        (several_gpus && !pins_parse(arena, STRINGS_OF(several_gpus), &pins, &err))) {
        candidate->objection = text_copy(arena, err.message);
        return false;
    }
    FOR_EACH (pin, pins)
        LIST_ADD_NEW(arena, requests, .pin = pin, .toolkit = candidate->toolkit);
    FOR_EACH (pin, extra)
        LIST_ADD_NEW(arena, requests, .pin = pin,
                     .toolkit = text_or(named_toolkit(resolver, pin), candidate->toolkit));
    candidate->objection = NULL;
    if (requests_solve(resolver, requests, plan, &err))
        return true;
    candidate->objection = plan->refusal.at_fault ? refusal_in_one_line(arena, &plan->refusal)
                                                  : text_copy(arena, err.message);
    return false;
}

static const char *family_for_several_gpus(const struct tables *tables)
{
    const struct family_facts *found =
        LIST_FIND(family, tables->families, family->for_several_gpus);
    return found ? found->name : NULL;
}

/* NCCL is a must with several GPUs. While their number is unknown, it comes if it can. */
static bool try_candidate(struct resolver *resolver, struct candidate *candidate, struct pins extra,
                          struct plan *plan)
{
    size_t gpu_count = resolver->machine->gpus.count;
    if (candidate->objection)
        return false;
    if (gpu_count != 1 &&
        try_pins(resolver, candidate,
                 text_or(candidate->several_gpus, family_for_several_gpus(resolver->tables)), extra,
                 plan))
        return true;
    return !(gpu_count > 1 && candidate->several_gpus) &&
           try_pins(resolver, candidate, NULL, extra, plan);
}

/* The toolkit that lacks least, of those that the frameworks take and the machine runs. */
static bool hint_what_is_missing(struct resolver *resolver, struct frameworks frameworks,
                                 struct error *err)
{
    struct arena *arena = resolver->arena;
    struct strings toolkits = {0}, fewest = {0};
    struct candidates candidates = {0};
    const struct candidate *best = NULL;
    bool agree = false;
    LIST_ADD_ALL(arena, toolkits, resolver->toolkits);
    FOR_EACH (facts, resolver->tables->toolkits)
        strings_add_once(arena, &toolkits, facts->version);
    FOR_EACH (toolkit, toolkits)
        LIST_ADD(arena, candidates, consider(resolver, frameworks, toolkit));
    LIST_SORT(candidates, best_first);
    FOR_EACH (candidate, candidates) {
        struct strings missing = {0};
        agree |= !candidate->objection;
        if (resolver->machine->gpus.count > 1 && candidate->several_gpus)
            LIST_ADD(arena, candidate->pins, candidate->several_gpus);
        if (candidate->objection ||
            !find_missing(resolver, candidate->toolkit, candidate->pins, &missing))
            continue;
        if (!best || missing.count < fewest.count) {
            best = candidate;
            fewest = missing;
        }
    }
    if (!agree)
        return error_hint(err,
                          "no toolkit serves them all; install for each in a command of its own");
    if (!best)
        return error_hint(err, "this machine runs no toolkit that suits; upgrade the driver, or "
                               "choose another release of the framework");
    if (!fewest.count)
        return error_hint(
            err, "the repository has what CUDA %s needs; remove the cause given for it above",
            best->toolkit);
    return error_hint(err, "add to the repository, for CUDA %s: %s", best->toolkit,
                      strings_join(arena, fewest, "; "));
}

static bool choose_toolkit(struct resolver *resolver, struct frameworks frameworks,
                           struct pins extra, struct plan *plan, struct error *err)
{
    struct arena *arena = resolver->arena;
    struct candidates candidates = {0};
    struct strings others = {0};
    const struct candidate *chosen = NULL;
    struct strings labels = LIST_TEXTS(arena, framework, frameworks, framework->label);
    FOR_EACH (toolkit, resolver->toolkits)
        LIST_ADD(arena, candidates, consider(resolver, frameworks, toolkit));
    LIST_SORT(candidates, best_first);
    FOR_EACH (candidate, candidates) {
        struct plan trial;
        if (try_candidate(resolver, candidate, extra, &trial) && !chosen) {
            chosen = candidate;
            *plan = trial;
            continue;
        }
        strings_add_format(
            arena, &others, "not CUDA %s: %s", candidate->toolkit,
            text_or(candidate->objection,
                    "it would do too, but is not installed or not as close a match"));
    }
    const char *names = strings_join(arena, labels, " and ");
    if (!chosen) {
        error_set(err, ERROR_UNSATISFIABLE, "no toolkit suits %s and this machine%s%s", names,
                  others.count ? ":\n  - " : "", strings_join(arena, others, "\n  - "));
        return hint_what_is_missing(resolver, frameworks, err);
    }
    strings_add_format(arena, &plan->notes, "CUDA %s suits %s", chosen->toolkit, names);
    LIST_ADD_ALL(arena, plan->notes, others);
    const char *too_new =
        machine_is_newer_than(arena, resolver->machine, resolver->tables, chosen->toolkit);
    if (too_new)
        strings_add_format(arena, &plan->warnings, "%s may run slowly or not at all: %s", names,
                           too_new);
    return true;
}

/* A framework that brings its libraries has only one need, so without it there is no "nothing to
 * do". A profile that merely leaves the driver out proves nothing, and is not refused. */
static bool check_driver_is_there(const struct resolver *resolver, struct strings notes,
                                  struct plan *plan, struct error *err)
{
    const struct machine *machine = resolver->machine;
    plan->needs_only_driver = machine->gpus.count && !machine->driver && !machine->driver_cuda &&
                              !(machine->ignored & FIELD_DRIVER);
    return !machine_lacks_driver(machine) ||
           error_fail(err, ERROR_UNSATISFIABLE,
                      CAUSE("this machine has a GPU, but no driver is loaded: %s",
                            strings_join(resolver->arena, notes, "; ")),
                      HINT("`pkgtool driver install` installs one; if it is installed, reboot"));
}

struct order {
    struct strings frameworks;
    struct pins pins;
};

void resolver_leave_out(struct resolver *resolver, struct strings patterns)
{
    resolver->without = patterns;
}

static bool add_exclusions(const struct resolver *resolver, struct pins pins, struct error *err)
{
    bool has_toolkit = false;
    for (size_t i = 0; resolver->without.count && i < pins.count; i++) {
        struct packages anchors = anchors_of(resolver, pins.items[i]->name);
        if (!text_equal(pins.items[i]->name, FAMILY_CUDA) &&
            !(anchors.count && anchors.items[0]->role == ROLE_TOOLKIT))
            continue;
        pins.items[i] = pin_without(resolver->arena, pins.items[i], resolver->without);
        has_toolkit = true;
    }
    return has_toolkit || !resolver->without.count || without_needs_toolkit(err);
}

static bool fill_order(struct resolver *resolver, const void *request, struct plan *plan,
                       struct error *err)
{
    const struct order *order = request;
    struct frameworks needy = {0};
    struct strings notes = {0};
    struct pins pins = pins_interpret(resolver, order->pins, &notes);
    if (!add_exclusions(resolver, pins, err))
        return false;
    FOR_EACH (text, order->frameworks) {
        struct framework *framework = NEW(resolver->arena, struct framework);
        if (!find_release(resolver, text, framework, err))
            return false;
        if (!framework->release->brings_libraries)
            LIST_ADD(resolver->arena, needy, framework);
        else if (!check_self_contained(resolver, framework, &notes, err))
            return false;
    }
    FOR_EACH (pin, pins)
        if (!resolver_check_name(resolver, pin->name, err))
            return false;
    bool is_solved = needy.count ? choose_toolkit(resolver, needy, pins, plan, err)
                                 : install_pins(resolver, pins, plan, err);
    if (!is_solved)
        return false;
    LIST_ADD_ALL(resolver->arena, plan->notes, notes);
    if (order->frameworks.count && !needy.count && !pins.count)
        return check_driver_is_there(resolver, notes, plan, err);
    if (order->frameworks.count && machine_lacks_driver(resolver->machine))
        LIST_ADD(resolver->arena, plan->warnings,
                 "this machine has a GPU, but no driver is loaded; 'pkgtool driver install' "
                 "installs one");
    return true;
}

bool resolver_install_for(struct resolver *resolver, struct strings frameworks, struct pins pins,
                          struct plan *plan, struct error *err)
{
    return attempt_run(resolver, fill_order,
                       &(struct order){.frameworks = frameworks, .pins = pins}, plan, err);
}
