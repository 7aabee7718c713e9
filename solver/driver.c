#include "solver/driver.h"

#include "common/package/version.h"

#include <stdlib.h>

struct case_facts {
    struct arena *arena;
    const struct driver_facts *rules;
    const json_t *setup;
    const char *version;
    struct strings own_arguments;
    bool has_old_gpu, has_new_gpu; /* only the proprietary module runs it; only the open one */
    struct driver_plan plan;
};

#define OBJECT(facts, ...)                                                                         \
    LIST_ADD((facts)->arena, (facts)->plan.judgement.objections,                                   \
             text_format((facts)->arena, __VA_ARGS__))
#define WARN(facts, ...)                                                                           \
    LIST_ADD((facts)->arena, (facts)->plan.judgement.warnings,                                     \
             text_format((facts)->arena, __VA_ARGS__))

static bool is_true(const struct case_facts *facts, const char *key)
{
    return json_is_true(json_object_get(facts->setup, key));
}

static bool is_false(const struct case_facts *facts, const char *key)
{
    return json_is_false(json_object_get(facts->setup, key));
}

static bool user_passes(const struct case_facts *facts, const char *start)
{
    FOR_EACH (argument, facts->own_arguments)
        if (text_starts(argument, start))
            return true;
    return false;
}

static bool is_at_least(const char *version, const char *bound)
{
    return version_compare(version, bound) >= 0;
}

/* With no driver, a GPU's generation shows only in its PCI id. */
static struct case_facts facts_of(struct arena *arena, const struct tables *tables,
                                  const json_t *profile, const struct machine *machine)
{
    struct case_facts facts = {arena, &tables->driver, json_object_get(profile, "driver_setup")};
    struct strings devices = json_to_strings(arena, json_object_get(facts.setup, "pci_devices"));
    FOR_EACH (gpu, machine->gpus) {
        facts.has_old_gpu |=
            gpu->capability && !is_at_least(gpu->capability, facts.rules->open_from_gpu);
        facts.has_new_gpu |=
            gpu->capability && is_at_least(gpu->capability, facts.rules->only_open_from_gpu);
    }
    FOR_EACH (device, devices) {
        unsigned long id = strtoul(device, NULL, 16);
        facts.has_old_gpu |= id < strtoul(facts.rules->open_from_device, NULL, 16);
        facts.has_new_gpu |= id >= strtoul(facts.rules->only_open_from_device, NULL, 16);
    }
    return facts;
}

static const char *gpu_objection(const struct case_facts *facts, const char *version)
{
    if (facts->has_old_gpu && is_at_least(version, facts->rules->drops_old_gpus))
        return text_format(facts->arena,
                           "drivers from %s on do not run GPUs before Turing; take an older one",
                           facts->rules->drops_old_gpus);
    if (facts->has_new_gpu && !is_at_least(version, facts->rules->runs_new_gpus))
        return text_format(facts->arena, "Blackwell and later GPUs need driver %s or newer",
                           facts->rules->runs_new_gpus);
    return NULL;
}

bool driver_choose(struct arena *arena, const struct tables *tables, const json_t *profile,
                   const struct machine *machine, struct packages available, const struct pin *pin,
                   struct package **driver, struct error *err)
{
    const struct case_facts facts = facts_of(arena, tables, profile, machine);
    struct strings offered = {0};
    *driver = NULL;
    FOR_EACH (package, available) {
        if (!text_equal(package->name, PACKAGE_DRIVER) || package->not_carried ||
            (machine->architecture && !text_equal(package->architecture, machine->architecture)))
            continue;
        strings_add_once(arena, &offered, package->upstream);
        if (!pin_accepts_upstream(pin, package->upstream))
            continue;
        bool suits = !gpu_objection(&facts, package->upstream);
        bool best_suits = *driver && !gpu_objection(&facts, (*driver)->upstream);
        if (!*driver ||
            (suits == best_suits ? version_compare(package->upstream, (*driver)->upstream) > 0
                                 : suits))
            *driver = package;
    }
    if (*driver)
        return true;
    error_set(err, ERROR_UNSATISFIABLE, "no repository has a runfile for %s%s%s", pin->text,
              offered.count ? "; on offer: " : "", strings_join(arena, offered, ", "));
    return error_hint(
        err, "add NVIDIA-Linux-*.run, or a toolkit's runfile that holds it, to the repository");
}

void driver_judge_owner(struct arena *arena, const json_t *profile, struct judgement *judgement)
{
    const char *removal =
        json_get_text(json_object_get(profile, "driver_setup"), "distribution_removal");
    if (removal)
        LIST_ADD(arena, judgement->objections,
                 text_format(arena,
                             "the driver belongs to the distribution's packages; keep using those, "
                             "or first run: %s",
                             removal));
}

static void judge_build(struct case_facts *facts)
{
    const char *kernel = text_or(json_get_text(facts->setup, "kernel"), "$(uname -r)");
    if (is_false(facts, "kernel_headers") && !user_passes(facts, "--kernel-source-path"))
        OBJECT(
            facts,
            "the running kernel's headers are missing: install linux-headers-%s or kernel-devel-%s",
            kernel, kernel);
    if (is_false(facts, "compiler"))
        OBJECT(facts, "there is no C compiler to build the module: install gcc");
    if (is_false(facts, "make"))
        OBJECT(facts, "there is no make to build the module: install make");
    if (is_true(facts, "nouveau"))
        OBJECT(facts, "nouveau is loaded: blacklist it and reboot, as 'pkgtool doctor' shows");
    if (is_false(facts, "dkms"))
        WARN(facts,
             "there is no DKMS, so the next kernel update will leave the GPUs without a driver");
    else if (!user_passes(facts, "--dkms") && !user_passes(facts, "--no-dkms"))
        LIST_ADD(facts->arena, facts->plan.arguments, "--dkms");
    if (is_true(facts, "secure_boot") && !user_passes(facts, "--module-signing-"))
        OBJECT(facts, "Secure Boot refuses an unsigned module: enrol a key with mokutil, and pass "
                      "-- --module-signing-secret-key=FILE --module-signing-public-key=FILE");
}

static void choose_module(struct case_facts *facts)
{
    const char *present = json_get_text(facts->setup, "module");
    const char *type = facts->has_old_gpu ? "proprietary" : present;
    if (user_passes(facts, "--kernel-module-") || user_passes(facts, "-m") ||
        user_passes(facts, "-M"))
        return;
    if (facts->has_old_gpu && facts->has_new_gpu)
        OBJECT(facts,
               "one GPU needs the open module and another the proprietary one; take one out");
    type = facts->has_new_gpu ? "open" : type;
    if (type && is_at_least(facts->version, facts->rules->has_module_type))
        LIST_ADD(facts->arena, facts->plan.arguments,
                 text_equal(type, "open") ? "--kernel-module-type=open"
                                          : "--kernel-module-type=proprietary");
    else if (text_equal(type, "open") && is_at_least(facts->version, facts->rules->has_open_module))
        LIST_ADD(facts->arena, facts->plan.arguments, "-m=kernel-open");
}

struct driver_plan driver_plan(struct arena *arena, const struct tables *tables,
                               const json_t *profile, const struct machine *machine,
                               const char *version, struct strings own_arguments)
{
    struct case_facts facts = facts_of(arena, tables, profile, machine);
    const char *manager = json_get_text(facts.setup, "fabric_manager"),
               *unsuited = gpu_objection(&facts, version);
    facts.version = version;
    facts.own_arguments = own_arguments;
    LIST_ADD(arena, facts.plan.arguments, "--silent");
    driver_judge_owner(arena, profile, &facts.plan.judgement);
    if (unsuited)
        OBJECT(&facts, "%s", unsuited);
    if (!user_passes(&facts, "--no-kernel-module")) {
        judge_build(&facts);
        choose_module(&facts);
    }
    if (is_true(&facts, "nvswitch") && !text_equal(manager, version))
        WARN(&facts,
             "CUDA starts on NVSwitches only with Fabric Manager %s exactly, and this machine has "
             "%s",
             version, text_or(manager, "none"));
    FOR_EACH (argument, own_arguments)
        LIST_ADD(arena, facts.plan.arguments, argument);
    return facts.plan;
}

bool driver_accept(struct arena *arena, const char *change, const struct judgement *judgement,
                   struct error *err)
{
    return !judgement->objections.count ||
           error_set(err, ERROR_UNSATISFIABLE, "the machine is not ready to %s:\n  - %s", change,
                     strings_join(arena, judgement->objections, "\n  - ")) ||
           error_hint(err, "settle each point, then run the command again");
}
