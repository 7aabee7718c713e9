/* The innermost failure sets the cause; callers add context and a remedy. */
#pragma once
#include "common/base/attributes.h"

#include <stdbool.h>

/* The values are the exit statuses. */
enum error_kind {
    ERROR_NONE = 0,
    ERROR_SYSTEM = 1,
    ERROR_USAGE = 2,
    ERROR_UNSATISFIABLE = 3,
    ERROR_TRUST = 4,
    ERROR_VERIFICATION = 5,
    ERROR_INPUT = 6,
    ERROR_BUSY = 7,
    ERROR_INCOMPLETE = 8,
};

struct error {
    enum error_kind kind;
    int system_errno;
    char message[4096];
    char hint[1024];
};

const char *error_kind_name(enum error_kind kind);

void error_record(struct error *err, enum error_kind kind, const char *format, ...) PRINTF(3, 4);
void error_record_errno(struct error *err, const char *format, ...) PRINTF(2, 3);
void error_record_context(struct error *err, const char *format, ...) PRINTF(2, 3);
void error_record_hint(struct error *err, const char *format, ...) PRINTF(2, 3);

static inline bool error_false(void)
{
    return false;
}

/* Each yields false, visibly to the compiler, so that a failure path is one `return`. */
#define error_set(...) (error_record(__VA_ARGS__), error_false())
#define error_errno(...) (error_record_errno(__VA_ARGS__), error_false())  /* "text: strerror" */
#define error_wrap(...) (error_record_context(__VA_ARGS__), error_false()) /* "text: cause" */
#define error_hint(...) (error_record_hint(__VA_ARGS__), error_false())    /* the first one wins */

/* Unreadable data is bad input to one caller and a breach of trust to another. */
static inline void error_reclassify(struct error *err, enum error_kind from, enum error_kind to)
{
    if (err->kind == from)
        err->kind = to;
}
