/* show and provides: the packages, installed or on offer, that match something. */
#include "pkgtool/commands/commands.h"

#include "common/base/path.h"
#include "common/package/contents.h"
#include "common/package/version.h"
#include "common/ui/table.h"
#include "pkgtool/commands/query/print_brought.h"

struct finding {
    const struct package *package;
    const char *toolkit, *reason; /* NULL unless it is installed */
};
DECLARE_LIST(findings, struct finding);

typedef bool matcher_fn(const void *wanted, const struct package *package, const char *toolkit);

static void add_finding(struct arena *arena, struct findings *findings, struct finding finding)
{
    LIST_ADD(arena, *findings, NEW_COPY(arena, &finding));
}

static bool search(const struct invocation *call, struct installation *installation,
                   struct planner *planner, matcher_fn *matches, const void *wanted,
                   struct findings *findings, struct error *err)
{
    struct plan plan;
    struct packages seen = {0};
    if (!installation_load_available(installation, &planner->available, err))
        return false;
    planner->known = available_all(&planner->available);
    planner_start(planner, installation);
    resolver_explain_installed(planner->resolver, &plan);
    FOR_EACH (state, installation->current.world.toolkits) {
        FOR_EACH (package, state->packages) {
            if (!matches(wanted, package, state->version))
                continue;
            const char *reason =
                text_or(plan_reason(&plan, state->version, package), "no pin needs it");
            add_finding(
                installation->arena, findings,
                (struct finding){.package = package, .toolkit = state->version, .reason = reason});
            LIST_ADD(installation->arena, seen, package);
        }
    }
    FOR_EACH (package, planner->known) {
        if (!package_is_at_hand(package) || !matches(wanted, package, NULL) ||
            packages_find_same(seen, package))
            continue;
        add_finding(installation->arena, findings, (struct finding){.package = package});
        LIST_ADD(installation->arena, seen, package);
    }
    json_t *array = ui_array(call->ui, "packages");
    FOR_EACH (finding, *findings) {
        json_t *object = package_json(finding->package, finding->toolkit);
        json_object_set_new(object, "installed", json_boolean(finding->toolkit));
        json_object_set_new(object, "sonames",
                            json_texts(package_contents(finding->package)->sonames));
        json_set_text(object, "reason", finding->reason);
        json_set_text(object, "download", finding->package->download);
        json_set_text(object, "download_sha256", finding->package->download_sha256);
        json_array_append_new(array, object);
    }
    return true;
}

static const char *describe_state(struct arena *arena, const struct finding *finding)
{
    return finding->toolkit
               ? text_format(arena, "installed in CUDA %s, %s", finding->toolkit, finding->reason)
               : text_format(arena, "on offer in '%s'", finding->package->medium->alias);
}

static void print_details(const struct invocation *call, const struct installation *installation,
                          const struct finding *finding)
{
    struct arena *arena = installation->arena;
    const struct package *package = finding->package;
    const struct field rows[] = {
        {"State", describe_state(arena, finding)},
        {"Family", text_format(arena, "%s %s, %s", package->family, package->upstream,
                               role_name(package->role))},
        {"Built for CUDA", package->cuda_built},
        {"Suits CUDA", package->cuda_suits},
        {"Only for apt", package_own_command(package) ? NULL : package->apt_only},
        {"Installed with", package_own_command(package)},
        {"Architecture", package->architecture},
        {"Size", text_size(arena, package->apt_only ? package->size : package->unpacked_size)},
        {"Depends", package->depends},
        {"Libraries", package->words.sonames},
        {"Needs", package->words.needs},
        {"GPU code", package->words.gpu_code},
        {"Download", package->download},
    };
    struct table table = {.arena = arena, .indent = "  "};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].value)
            TABLE_ROW(&table, rows[i].name, rows[i].value);
    ui_print(call->ui, "%s", package_label(arena, package));
    table_print(&table, call->ui, ui_print);
}

static bool matches_pin(const void *wanted, const struct package *package, const char *toolkit)
{
    const struct pin *pin = wanted;
    return pin_selects(pin, package) &&
           (!toolkit || !pin->cuda || version_starts_with(toolkit, pin->cuda));
}

/* What lies outside the toolkits: on the machine, or else on offer. */
static bool show_others(const struct invocation *call, const struct installation *installation,
                        const struct available *available, size_t *count, struct error *err)
{
    const char *operand = call->operands.items[0], *set = text_after(operand, VENV_MARK);
    const struct venv *venv = venvs_find(installation->current.world.venvs, text_or(set, operand));
    if (venv)
        venv_list(call, installation, venv, true);
    *count = venv != NULL;
    return brought_list(call, installation, STRINGS_OF(operand), count, err) &&
           (*count || offered_show(call, available, text_or(set, operand), count, err));
}

static bool show(struct invocation *call, struct error *err)
{
    AUTO_SESSION(session);
    struct installation *installation = &session.installation;
    struct planner planner = {0};
    struct findings findings = {0};
    struct pin *parsed = NULL;
    struct error malformed = {0};
    size_t others = 0;
    const bool is_pin = pin_parse(call->arena, call->operands.items[0], &parsed, &malformed);
    const struct pin *pin =
        is_pin ? parsed : &(struct pin){.text = call->operands.items[0], .name = ""};
    if (!open_session(&session, call, ACCESS_READ, err) ||
        !search(call, installation, &planner, matches_pin, pin, &findings, err))
        return false;
    if (!LIST_ANY(finding, findings, !finding->package->apt_only) &&
        !show_others(call, installation, &planner.available, &others, err))
        return false;
    /* A vendor's .deb may be in the main index too, and is shown once. */
    if (others && !LIST_ANY(finding, findings, !text_equal(finding->package->name, pin->name)))
        return true;
    if (!is_pin && !text_starts(pin->text, VENV_MARK)) {
        *err = malformed;
        return false;
    }
    if (is_pin && !resolver_check_name(planner.resolver, pin->name, err))
        return false;
    FOR_EACH (finding, findings)
        print_details(call, installation, finding);
    if (findings.count)
        return true;
    return error_fail(err, ERROR_UNSATISFIABLE,
                      CAUSE("nothing that is installed or on offer matches %s", pin->text),
                      HINT("`pkgtool list --available` shows what the repositories have"));
}

/* libcudnn, libcudnn.so, libcudnn.so.9 and libcudnn.so.9.18.1 all find libcudnn.so.9. */
static bool has_library(const void *wanted, const struct package *package, const char *toolkit)
{
    (void)toolkit;
    SCRATCH_ARENA(scratch);
    FOR_EACH (soname, package_contents(package)->sonames)
        if (text_starts(text_format(scratch, "%s.", soname),
                        text_format(scratch, "%s.", (const char *)wanted)) ||
            text_starts(wanted, text_format(scratch, "%s.", soname)))
            return true;
    return false;
}

static bool provides(struct invocation *call, struct error *err)
{
    AUTO_SESSION(session);
    struct installation *installation = &session.installation;
    struct planner planner = {0};
    struct findings findings = {0};
    struct table table = {.arena = call->arena};
    const char *soname = path_name(call->operands.items[0]);
    if (!open_session(&session, call, ACCESS_READ, err) ||
        !search(call, installation, &planner, has_library, soname, &findings, err))
        return false;
    FOR_EACH (finding, findings)
        TABLE_ROW(&table, finding->package->name, finding->package->version,
                  describe_state(call->arena, finding));
    table_print(&table, call->ui, ui_print);
    if (findings.count)
        return true;
    return error_fail(err, ERROR_UNSATISFIABLE,
                      CAUSE("no package that is installed or on offer has %s", soname),
                      HINT(patterns_match(installation->tables->driver_libraries, soname)
                               ? "that library comes with the driver"
                               : "add the download that has it to a repository"));
}

const struct command cmd_show = {
    .name = "show",
    .operands = "PIN",
    .summary = "Describe packages, and say why they are installed",
    .example = "cudnn",
    .run = show,
};

const struct command cmd_provides = {
    .name = "provides",
    .operands = "SONAME",
    .summary = "Say which packages have a library",
    .example = "libcudnn.so.9",
    .run = provides,
};
