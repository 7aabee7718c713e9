/* A repository on the builder's side. A change holds its lock, works in .staging, and is published
 * by one rename of InRelease, so a reader sees all of it or none. What is signed was first checked
 * against the builder's own key. */
#pragma once
#include "common/repository/inventory.h"
#include "repo-builder/pack/job.h"
#include "repo-builder/repository/kind.h"
#include "repo-builder/repository/signer.h"

/* Which repository, and with which keys. */
struct repo_request {
    struct arena *arena;
    struct events *events;
    const char *directory;
    struct strings named_keys; /* fingerprints that the user vouches for */
    struct signer_choice signer;
    const uint64_t *valid_days; /* NULL keeps what the repository has */
    bool wait;                  /* for the lock */
    bool dry_run;
};

struct repo {
    struct arena *arena;
    struct events *events;
    const char *directory;
    struct medium medium; /* the same place */
    enum repo_kind kind;  /* of one that is open to read */
    const char *staging;  /* set once the lock is held */
    struct index index;   /* its serial is 0 for a new repository */
    struct signer signer;
    const struct tables *tables;
    struct strings named_keys; /* from --fingerprint */
    struct strings never;      /* of its site, for the next signature too */
    uint64_t valid_days;       /* for the next signature; 0 never expires */
    bool key_is_trusted;       /* false: checked only against the key that came with it */
    bool dry_run; /* it takes no lock, stages elsewhere, and publishes only in memory */
    bool waits;   /* for a lock */
    bool is_new;  /* it had no index when it was opened to change */
    bool made_directory;
    struct strings made_by_first_run; /* names that were absent from a new repository */
    int lock_fd;
};

void repo_close(struct repo *repo); /* leaves nothing of a change that was not published */
#define AUTO_REPO(name) CLEANUP(repo_close) struct repo name = {.lock_fd = -1}

MUST_CHECK bool repo_open_to_read(struct repo *repo, const struct repo_request *request,
                                  struct error *err);
/* Applies index_check_detached(), and warns if the index has expired. */
MUST_CHECK bool repo_check_for_clients(struct repo *repo, struct error *err);
/* Gives a failure of trust the remedy for this kind of folder. Returns false. */
bool repo_advise(const struct repo *repo, struct error *err);
/* Locks it, and checks it against the signing key, never against key.asc. */
MUST_CHECK bool repo_open_to_change(struct repo *repo, const struct repo_request *request,
                                    bool may_create, struct error *err);

const char *repo_path(const struct repo *repo, const char *name);
MUST_CHECK bool repo_check_no_links(struct arena *arena, const char *directory, struct error *err);
/* Between two changes of one run. */
MUST_CHECK bool repo_clear_staging(const struct repo *repo, struct error *err);
/* Makes the site key if there is no key to sign with. */
MUST_CHECK bool repo_ensure_key(struct repo *repo, struct error *err);
/* What the next index names, and the files that are new in it. */
struct contents {
    struct packages packages;
    struct staged_list staged;
    struct artifact_list artifacts;
    struct staged_artifact_list staged_artifacts;
    struct stanza site_files; /* new texts, by their names; the others stay as they are */
};
