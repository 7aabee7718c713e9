#include "repo-builder/import/batch.h"

#include "common/base/path.h"
#include "common/system/doubt.h"
#include "common/system/parallel.h"
#include "repo-builder/import/folder.h"
#include "repo-builder/import/foreign.h"
#include "repo-builder/import/importer.h"
#include "repo-builder/import/toolkit.h"

#include <errno.h>

static bool find_in_directory(struct folder *folder, const char *path, const char *repository,
                              struct error *err)
{
    struct arena *arena = folder->arena;
    const char *real = file_absolute(arena, path);
    const char *inside = path_below(file_absolute(arena, repository), real);
    struct members all = {0};
    if (inside && !*inside)
        return error_fail(err, ERROR_USAGE, CAUSE("%s is the repository itself", path),
                          HINT("give the repository a directory of its own"));
    if (!members_read_directory(arena, path, &all, err))
        return false;
    struct members members =
        LIST_WHERE(arena, member, all, !inside || !path_below(member->path, inside));
    struct input *input =
        input_from_members(arena, folder->tables, path, members_without_litter(arena, members));
    LIST_ADD(arena, input->names, path_name(real));
    size_t before = folder->inputs.count, failed_before = folder->failures->count;
    if (!folder_expand(folder, input, err))
        return error_wrap(err, "%s", path);
    for (size_t i = before; i < folder->inputs.count; i++)
        folder->inputs.items[i]->found_in = folder->inputs.items[i] == input ? NULL : path;
    return folder->inputs.count > before || folder->failures->count > failed_before ||
           folder_holds_no_download(path, err);
}

static bool find_in_file(struct folder *folder, const char *path, struct error *err)
{
    struct extent extent;
    struct input *input = NULL;
    bool is_list = false;
    if (file_type_followed(path) == FILE_ABSENT) {
        error_errno(err, "cannot read %s", path);
        if (err->system_errno == ENOENT)
            error_reclassify(err, ERROR_SYSTEM, ERROR_INPUT);
        return error_hint(err, "check the path");
    }
    if (!file_extent(path, &extent, err) ||
        !input_from_file(folder->arena, folder->tables, path, extent, &input, err) ||
        !folder_read_checksums(folder, input, &is_list, err))
        return false;
    if (!is_list)
        LIST_ADD(folder->arena, folder->inputs, input);
    return true;
}

bool batch_find_inputs(struct batch *batch, struct strings paths, const char *repository,
                       struct inputs *inputs, struct error *err)
{
    struct arena *arena = batch->arena;
    struct folder folder = {.arena = arena,
                            .events = batch->events,
                            .tables = batch->tables,
                            .notes_skipped = true,
                            .failures = &batch->failures};
    struct strings toolkits = {0};
    DOUBT_TOLERATE(EACCES); /* each is reported by name */
    FOR_EACH (path, paths) {
        bool found = file_type_followed(path) == FILE_DIRECTORY
                         ? find_in_directory(&folder, path, repository, err)
                         : find_in_file(&folder, path, err);
        if (found)
            continue;
        if (err->kind == ERROR_USAGE)
            return false;
        failures_add(arena, &batch->failures, path, err);
    }
    FOR_EACH (input, folder.inputs) {
        const char *toolkit = foreign_system(input) ? NULL : component_named_toolkit(arena, input);
        checksum_list_apply(arena, &folder.checksums, input->label, input);
        if (toolkit)
            strings_add_once(arena, &toolkits, toolkit);
    }
    batch->sibling_toolkit = toolkits.count == 1 ? toolkits.items[0] : NULL;
    *inputs = folder.inputs;
    if (inputs->count)
        return true;
    if (!failures_report(batch->events, batch->failures, err))
        return false;
    return error_fail(err, ERROR_INPUT, CAUSE("%s only lists checksums", paths.items[0]),
                      HINT("name the downloads too"));
}

/* Each import has threads of its own too; this bounds the memory of them all. */
enum { MOST_IMPORTS_AT_ONCE = 3 };

static uint64_t input_bytes(const struct input *input)
{
    return input->file.size + members_bytes(input->members);
}

struct outcome {
    struct staged_list staged;
    struct staged_artifact_list rpms;
    struct failures failures;
    const char *why_skipped;
};

struct run {
    struct batch *batch;
    struct inputs inputs;
    struct outcome *outcomes; /* one for each input */
    struct progress progress;
    atomic_bool has_ended;
};

static bool is_doubtful(const struct input *input)
{
    return input->found_in && input->file.path && !claims_to_be_ours(input);
}

static bool may_hold_download(const char *head, size_t size)
{
    return importers_know_file(&(struct input){.head = head, .head_size = size});
}

/* Someone else's archive may be larger than the repository's disk, so it is first read without
 * being unpacked. Returns why it is not ours, or NULL. */
static const char *survey(struct batch *batch, struct input input)
{
    SCRATCH_ARENA(scratch);
    CLEANUP(spool_cleanup)
    struct spool spool = spool_new(scratch, batch_new_path(batch), input.file.size);
    struct job job = {.batch = batch, .arena = scratch, .spool = &spool, .only_surveys = true};
    struct error problem = {0};
    spool.keeps = may_hold_download;
    if (import_input(&job, &input, &problem))
        return NULL;
    /* No download of NVIDIA's comes near the limits. */
    return input.is_foreign || (spool.is_past_limit && !claims_to_be_ours(&input))
               ? text_copy(batch->arena, problem.message)
               : NULL;
}

static bool import_and_seal(struct job *job, struct input *input, struct error *err)
{
    struct arena *arena = job->arena;
    AUTO_DIGEST struct digest *digest = input->file.path ? digest_new(DIGEST_SHA256) : NULL;
    input->digest = digest;
    if (!import_input(job, input, err) ||
        (digest && !input_hash_up_to(input, input->file.size, err)))
        return false;
    const char *sha256 = digest ? digest_finish(arena, digest) : NULL;
    FOR_EACH (rpm, job->rpms)
        rpm->label = input->label;
    FOR_EACH (staged, job->staged) {
        staged->label = input->label;
        staged->package->download =
            text_replace(arena, text_printable(arena, path_name(input->label)), "\n", "\\x0a");
        staged->package->download_sha256 = sha256;
        if (!package_seal(arena, staged->package, err))
            return false;
    }
    return true;
}

/* Fails only when the other inputs are not worth trying. */
static bool import_one(void *context, size_t index, struct error *err)
{
    struct run *run = context;
    struct arena *arena = run->batch->arena;
    struct input *input = run->inputs.items[index];
    struct outcome *outcome = &run->outcomes[index];
    uint64_t bytes = input_bytes(input);
    CLEANUP(spool_cleanup) struct spool spool = spool_new(arena, batch_new_path(run->batch), bytes);
    struct job job = {.batch = run->batch, .arena = arena, .spool = &spool};
    outcome->why_skipped = is_doubtful(input) ? survey(run->batch, *input) : NULL;
    input->progress = &run->progress;
    bool ok = outcome->why_skipped || import_and_seal(&job, input, err);
    progress_advance(&run->progress, bytes - input->hashed_bytes);
    if (ok) {
        outcome->staged = job.staged;
        outcome->rpms = job.rpms;
        return true;
    }
    if (input->is_foreign && input->found_in) {
        outcome->why_skipped = text_copy(arena, err->message);
        return true;
    }
    error_record_context(err, "%s", input->label);
    bool goes_on = !failure_ends_run(err);
    if (goes_on || !atomic_exchange(&run->has_ended, true)) /* such a cause is named once */
        failures_add(arena, &outcome->failures, input->label, err);
    LIST_ADD_ALL(arena, outcome->failures, job.failures);
    return goes_on;
}

/* A folder in which everything was skipped is as wrong as an empty one. */
static void find_barren_folders(const struct run *run)
{
    struct batch *batch = run->batch;
    struct strings folders = {0}, fruitful = {0};
    for (size_t i = 0; i < run->inputs.count; i++) {
        const char *folder = run->inputs.items[i]->found_in;
        if (folder)
            strings_add_once(batch->arena, run->outcomes[i].why_skipped ? &folders : &fruitful,
                             folder);
    }
    FOR_EACH (folder, batch->allows_barren_folders ? (struct strings){0} : folders) {
        struct error problem = {0};
        if (strings_contain(fruitful, folder) ||
            LIST_ANY(failure, batch->failures, path_below(failure->path, folder)))
            continue;
        folder_holds_no_download(folder, &problem);
        failures_add(batch->arena, &batch->failures, folder, &problem);
    }
}

/* One note for each file, unless very many share a reason. */
static void note_skipped(const struct run *run)
{
    struct arena *arena = run->batch->arena;
    struct strings reasons = {0};
    struct map labels_by_reason = {0};
    for (size_t i = 0; i < run->inputs.count; i++) {
        const char *why = run->outcomes[i].why_skipped;
        if (!why)
            continue;
        struct strings *labels = map_obtain(arena, &labels_by_reason, why, sizeof *labels);
        if (!labels->count)
            LIST_ADD(arena, reasons, why);
        LIST_ADD(arena, *labels, run->inputs.items[i]->label);
    }
    FOR_EACH (why, reasons) {
        const struct strings *labels = map_get(&labels_by_reason, why);
        if (labels->count > MOST_SKIPS_NAMED)
            event_note(run->batch->events, "skipped %zu files (%s): %s", labels->count, why,
                       strings_summary(arena, *labels, ", ", MOST_SKIPS_NAMED));
        else
            FOR_EACH (label, *labels)
                event_note(run->batch->events, "skipped %s: %s", label, why);
    }
}

bool batch_import(struct batch *batch, struct inputs inputs, struct staged_list *staged,
                  struct error *err)
{
    struct arena *arena = batch->arena;
    uint64_t total = 0, needed = 0;
    FOR_EACH (input, inputs) {
        total += input_bytes(input);
        needed += is_doubtful(input) ? 0 : input_bytes(input);
    }
    if (!file_check_space(path_parent(arena, batch->staging), needed, err))
        return error_hint(err, "free some space there, or add fewer downloads; each is unpacked "
                               "beside the repository first");
    /* One more than is read, since packing goes on after the last byte, and may fail. */
    struct run run = {.batch = batch,
                      .inputs = inputs,
                      .outcomes = arena_alloc(arena, inputs.count * sizeof *run.outcomes),
                      .progress = progress_start(batch->events, "Importing", total + 1)};
    unsigned at_once = batch->jobs < MOST_IMPORTS_AT_ONCE ? batch->jobs : MOST_IMPORTS_AT_ONCE;
    bool finished = parallel_run(inputs.count, at_once, import_one, &run, err);
    for (size_t i = 0; i < inputs.count; i++) {
        LIST_ADD_ALL(arena, *staged, run.outcomes[i].staged);
        LIST_ADD_ALL(arena, batch->rpms, run.outcomes[i].rpms);
        LIST_ADD_ALL(arena, batch->failures, run.outcomes[i].failures);
    }
    note_skipped(&run);
    find_barren_folders(&run);
    if (!batch->failures.count)
        progress_advance(&run.progress, 1);
    return failures_report(batch->events, batch->failures, err) && finished;
}
