/* Runs the solver on JSON scenarios, one to a line, and answers each with a line. A scenario has
 * "compare": [[a, b], ...], or else "foreign", "default" and "steps"; a step has "command",
 * "pins", "for", "profile" and "packages", which is an index. */
#include "common/package/version.h"
#include "solver/solver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The solver only asks whether a package has a medium, so a stand-in will do. */
struct medium {
    int unused;
};

static json_t *compare_versions(const json_t *pairs)
{
    json_t *signs = json_array();
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i);
        int order = version_compare(json_string_value(json_array_get(pair, 0)),
                                    json_string_value(json_array_get(pair, 1)));
        json_array_append_new(signs, json_integer((order > 0) - (order < 0)));
    }
    return signs;
}

static struct packages offer(void *records, enum lookup_key key, const char *value)
{
    static const struct medium medium;
    struct packages packages = {0};
    lazy_index_take(records, key, value, &packages);
    FOR_EACH (package, packages) {
        package->medium = &medium;
        package->repository_order =
            (unsigned)version_component(text_or(stanza_get(package->stanza, "Repo"), ""), 0);
        package->not_carried = stanza_get(package->stanza, "Absent") != NULL;
    }
    return packages;
}

static bool take_step(struct arena *arena, const json_t *step, const struct world *world,
                      struct plan *plan, struct error *err)
{
    const char *command = json_get_text(step, "command");
    const char *text = json_get_text(step, "packages");
    struct machine machine;
    struct pins pins = {0};
    if (!machine_from_profile(arena, json_object_get(step, "profile"), &machine, err) ||
        !packages_parse(arena, text_copy(arena, text), strlen(text), &(struct packages){0}, err) ||
        !pins_parse(arena, json_to_strings(arena, json_object_get(step, "pins")), &pins, err))
        return false;
    FOR_EACH (state, world->toolkits) /* as when they are read from the database */
        FOR_EACH (package, state->packages)
            package->medium = NULL;
    struct resolver *resolver =
        resolver_new(arena, tables_built_in(arena), &machine, world,
                     (struct supply){.take = offer, .context = lazy_index_new(arena, text)});
    if (text_equal(command, "remove"))
        return resolver_remove(resolver, pins, plan, err);
    if (text_equal(command, "upgrade"))
        return resolver_upgrade(resolver, plan, err);
    return resolver_install_for(resolver, json_to_strings(arena, json_object_get(step, "for")),
                                pins, plan, err);
}

static json_t *describe(const struct plan *plan)
{
    json_t *packages = json_array();
    FOR_EACH (state, plan->world.toolkits)
        FOR_EACH (package, state->packages)
            json_array_append_new(packages, package_json(package, state->version));
    return json_pack("{s:o, s:o, s:o}", "packages", packages, "notes", json_texts(plan->notes),
                     "warnings", json_texts(plan->warnings));
}

static json_t *run_scenario(const json_t *scenario)
{
    SCRATCH_ARENA(arena);
    struct world world = {.default_toolkit = json_get_text(scenario, "default")};
    struct strings foreign = json_to_strings(arena, json_object_get(scenario, "foreign"));
    const json_t *steps = json_object_get(scenario, "steps");
    json_t *answers = json_array();
    FOR_EACH (release, foreign)
        world_obtain(arena, &world, version_head(arena, release, 2))->foreign_release = release;
    for (size_t i = 0; i < json_array_size(steps); i++) {
        struct plan plan;
        struct error err = {0};
        bool ok = take_step(arena, json_array_get(steps, i), &world, &plan, &err);
        if (ok)
            world = plan.world;
        json_array_append_new(answers,
                              ok ? describe(&plan)
                                 : json_pack("{s:s, s:s, s:s}", "kind", error_kind_name(err.kind),
                                             "message", err.message, "hint", err.hint));
    }
    return answers;
}

int main(void)
{
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 0) {
        AUTO_JSON json_t *scenario = json_loads(line, 0, NULL);
        const json_t *pairs = json_object_get(scenario, "compare");
        AUTO_JSON json_t *answer = pairs ? compare_versions(pairs) : run_scenario(scenario);
        json_dumpf(answer, stdout, JSON_COMPACT);
        putchar('\n');
    }
    free(line);
    return 0;
}
