/* Opens an installation for one command: takes the lock, undoes an interrupted change, and makes
 * the database agree with the disk. Whatever runs afterwards can trust `installation.current`. */
#pragma once
#include "pkgtool/change/installation.h"

enum access {
    ACCESS_READ,    /* a toolkit whose files are gone is left out */
    ACCESS_INSPECT, /* it is not */
    ACCESS_CHANGE,
    ACCESS_FREE, /* a change that must work on a full disk */
};

/* The caller fills in the first four, but for the installation's database and generation. */
struct session {
    struct installation installation;
    enum access access;
    bool dry_run, wait;
    const char *mismatch; /* how the database differed from the disk, or NULL */
    bool is_switching;    /* another run is changing the toolkits, or was interrupted at that */
    int lock_fd;
};

void session_close(struct session *session);
#define AUTO_SESSION(name) CLEANUP(session_close) struct session name = {.lock_fd = -1}

/* A change takes the lock, unless it is a dry run. A reader takes it only to recover. */
MUST_CHECK bool session_open(struct session *session, struct error *err);

/* Looks for damage without the lock. What it finds while another run switches does not count, and
 * it is then called again; in the end that is ERROR_BUSY. */
typedef bool session_look_fn(struct session *session, void *findings, bool *found_damage,
                             struct error *err);
MUST_CHECK bool session_look(struct session *session, session_look_fn *look, void *findings,
                             struct error *err);
