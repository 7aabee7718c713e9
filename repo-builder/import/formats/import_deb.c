/* A .deb, kept byte for byte; or the installer's repository that it wraps. */
#include "repo-builder/import/foreign.h"
#include "repo-builder/import/importer.h"
#include "repo-builder/pack/stage.h"

#include "common/stream/copy.h"
#include "common/stream/deb.h"
#include "repo-builder/host/vendor_package.h"

#include <strings.h>

struct reading {
    struct collector collector; /* first, so that one context serves both callbacks */
    struct stanza *control;
};

static bool recognises(const struct input *input)
{
    return text_starts(input->head, "!<arch>\ndebian-binary");
}

static bool read_control(void *context, const char *text, size_t size, struct error *err)
{
    struct reading *reading = context;
    return deb822_parse_one(reading->collector.spool->arena, text, size, &reading->control, err) ||
           error_wrap(err, "its control file");
}

/* ar's headers give every size, so a short file can be told from a damaged one. */
static bool check_length(const struct input *input, struct error *err)
{
    enum { MAGIC_BYTES = 8, HEADER_BYTES = 60, SIZE_OFFSET = 48, SIZE_DIGITS = 10, PARTS = 3 };
    SCRATCH_ARENA(scratch);
    uint64_t offset = MAGIC_BYTES, size = 0;
    for (int part = 0; part < PARTS && offset + HEADER_BYTES <= input->file.size; part++) {
        struct extent field = {.path = input->file.path,
                               .offset = input->file.offset + offset + SIZE_OFFSET,
                               .size = SIZE_DIGITS};
        struct buffer digits = {0};
        if (!extent_read(scratch, field, SIZE_DIGITS, &digits, err))
            return false;
        if (!text_to_number(text_trim(scratch, digits.data), &size))
            break;
        offset += HEADER_BYTES + size;
        if (offset > input->file.size)
            return input_cut_short(input, offset, err);
        offset += size % 2;
    }
    return true;
}

static bool read_deb(struct job *job, struct input *input, struct reading *reading,
                     const char **sha256, struct error *err)
{
    AUTO_DIGEST struct digest *digest = digest_new(DIGEST_SHA256);
    AUTO_SOURCE struct source *file = NULL;
    if (!check_length(input, err) || !input_open(input, 0, input->file.size, &file, err))
        return false;
    AUTO_SOURCE struct source *hashed = source_digest(file, digest);
    const struct deb_visitor visitor = {.control = read_control,
                                        .item = spool_collect,
                                        .context = reading,
                                        .threads = job->batch->jobs,
                                        .shows_flawed = true};
    if (!deb_visit(hashed, &visitor, err))
        return false;
    *sha256 = digest_finish(job->arena, digest);
    input->members = collector_members(&reading->collector);
    return true;
}

/* The index's own fields are never taken from a package. */
static bool is_index_field(const char *name)
{
    static const char *const names[] = {"Filename", "Size", "MD5sum", "SHA1", "SHA256", "SHA512"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(name, names[i]) == 0)
            return true;
    return strncasecmp(name, FIELD_PREFIX, sizeof FIELD_PREFIX - 1) == 0;
}

/* A package from another of our repositories says itself what it is. */
static void keep_classification(struct arena *arena, struct package *package,
                                const struct stanza *control)
{
    package->converted = true;
    package->family = stanza_get(control, FIELD_PREFIX "Family");
    package->upstream = stanza_get(control, FIELD_PREFIX "Upstream");
    package->role = role_from_name(stanza_get(control, FIELD_PREFIX "Role"));
    package->variant = stanza_get(control, FIELD_PREFIX "Variant");
    package->cuda_built = stanza_get(control, FIELD_PREFIX "Cuda-Built");
    package->cuda_suits = stanza_get(control, FIELD_PREFIX "Cuda-Suits");
    package->apt_only = stanza_get(control, FIELD_PREFIX "Apt-Only");
    stanza_set(arena, package->stanza, FIELD_PACKING, stanza_get(control, FIELD_PACKING));
}

static struct package package_for(struct job *job, const struct stanza *control,
                                  struct members members)
{
    struct package package = {.name = text_or(stanza_get(control, "Package"), ""),
                              .version = text_or(stanza_get(control, "Version"), ""),
                              .architecture = stanza_get(control, "Architecture"),
                              .depends = stanza_get(control, "Depends"),
                              .pre_depends = stanza_get(control, "Pre-Depends"),
                              .conflicts = stanza_get(control, "Conflicts"),
                              .breaks = stanza_get(control, "Breaks"),
                              .provides = stanza_get(control, "Provides"),
                              .stanza = NEW(job->arena, struct stanza)};
    FOR_EACH (field, *control)
        if (!is_index_field(field->name))
            stanza_set(job->arena, package.stanza, field->name, field->value);
    if (stanza_get(control, FIELD_PREFIX "Converted") && stanza_get(control, FIELD_PREFIX "Family"))
        keep_classification(job->arena, &package, control);
    else
        classify_package(job, &package, members);
    return package;
}

/* pkgtool unpacks no package with such a member, and a .deb is kept as it is. */
static void keep_privileged_for_apt(struct job *job, const struct input *input,
                                    const struct oddities *oddities, struct package *package)
{
    if (package->apt_only || (!oddities->setuid.count && !oddities->left_out.count))
        return;
    package->apt_only = oddities->setuid.count ? "it holds a setuid or setgid file"
                                               : "it holds a device, FIFO or socket";
    event_warn(job->batch->events, "%s: %s, so only apt can install it", input->label,
               package->apt_only);
}

static bool stage(struct job *job, struct input *input, struct package *package, const char *sha256,
                  struct error *err)
{
    const char *path = batch_new_path(job->batch), *name = package->name;
    struct copy copy = {.path = path, .mode = 0644};
    if (!copy_extent(job->arena, input->file, &copy, err))
        return false;
    package->sha256 = copy.sha256;
    if (!text_equal(package->sha256, sha256))
        return error_set(err, ERROR_INPUT, "it changed while it was being read");
    if (job->batch->recompress && !package->converted) {
        struct extent original = {.path = path, .offset = 0, .size = input->file.size};
        path = batch_new_path(job->batch);
        package->sha256 = NULL;
        stanza_set(job->arena, package->stanza, FIELD_ORIGINAL, sha256);
        if (!deb_recompress(original, path, stage_choose_packing(job, package, input->members),
                            err) ||
            !disk_remove(original.path, err))
            return false;
    }
    return stage_deb(job, package, path, input->members, err) || refused_package(input, name, err);
}

static bool import(struct job *job, struct input *input, struct error *err)
{
    struct reading reading = {.collector.spool = job->spool};
    const char *sha256 = NULL;
    bool was_read = read_deb(job, input, &reading, &sha256, err);
    bool was_refused = reading.collector.oddities.objection || job->spool->is_past_limit;
    if (!was_read && (!was_refused || !reading.control))
        return false; /* it is damaged, whoever made it */
    if (!was_read || !members_check(input->members, err))
        return refused_package(input, text_or(stanza_get(reading.control, "Package"), ""), err);
    struct input *repo = wrapped_repo_find(job->arena, input);
    if (repo)
        return importer_installer_repo.import(job, repo, err);
    struct package package = package_for(job, reading.control, input->members);
    keep_privileged_for_apt(job, input, &reading.collector.oddities, &package);
    if (!stage(job, input, &package, sha256, err))
        return false;
    job->staged.items[job->staged.count - 1]->is_for_host =
        !package.converted && host_claim_of(job, input, package.name);
    return true;
}

const struct importer importer_deb = {.recognises = recognises, .import = import};
