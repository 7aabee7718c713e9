#include "repo-builder/import/contents.h"

#include "repo-builder/import/folder.h"
#include "repo-builder/import/foreign.h"
#include "repo-builder/import/importer.h"

struct tally {
    size_t imported;
    struct failures skipped, failed;
    bool failure_matters;
};

static bool import_each(struct job *job, struct input *input, struct inputs inputs,
                        struct tally *tally, struct error *err)
{
    FOR_EACH (inner, inputs) {
        size_t staged = job->staged.count;
        if (import_nested(job, input, inner, err)) {
            tally->imported++;
            input->holds_ours |= inner->holds_ours;
            for (; staged < job->staged.count; staged++)
                input->holds_ours |=
                    !text_equal(job->staged.items[staged]->package->family, FAMILY_OTHER);
        } else if (inner->is_foreign) {
            failures_add(job->arena, &tally->skipped, inner->label, err);
        } else {
            input->holds_ours |= claims_to_be_ours(inner);
            if (failure_ends_run(err) || job->spool->is_past_limit)
                return false;
            failures_add(job->arena, &tally->failed, inner->label, err);
            tally->failure_matters |= err->kind != ERROR_INPUT;
        }
    }
    return true;
}

/* Source code often comes with broken archives, for its own tests. */
static bool is_someone_elses(const struct input *input, const struct folder *folder,
                             const struct tally *tally)
{
    bool only_wraps = folder->inputs.count == input->members.count;
    return input->found_in && !only_wraps && !tally->failure_matters && !claims_to_be_ours(input);
}

static void forget_since(struct job *job, const struct job *earlier)
{
    while (job->staged.count > earlier->staged.count)
        job->staged.items[--job->staged.count] = NULL;
    while (job->failures.count > earlier->failures.count)
        job->failures.items[--job->failures.count] = NULL;
}

bool import_contents(struct job *job, struct input *input, struct error *err)
{
    struct folder folder = {.arena = job->arena,
                            .events = job->only_surveys ? NULL : job->batch->events,
                            .tables = input->tables};
    const struct job before = *job;
    struct tally tally = {0};
    if (!folder_expand(&folder, input, err) || !import_each(job, input, folder.inputs, &tally, err))
        return false;
    if (tally.failed.count && !is_someone_elses(input, &folder, &tally))
        return import_pass_on_failures(job, input, tally.failed, err);
    if (tally.imported && !tally.failed.count) {
        if (!job->only_surveys)
            FOR_EACH (skipped, tally.skipped)
                event_note(job->batch->events, "skipped in %s: %s", input->label,
                           skipped->error.message);
        return true;
    }
    /* A survey cannot tell whose packages they are, which decides whether the failures matter. */
    if (tally.imported && job->only_surveys)
        return true;
    forget_since(job, &before);
    const char *why = foreign_system(input);
    if (!why && folder.inputs.count == 1 && tally.skipped.count &&
        !folder.inputs.items[0]->file.path)
        why = tally.skipped.items[0]->error.message;
    return input_is_foreign(
        input, text_or(why, "it holds no toolkit, library or package that is known here"), err);
}
