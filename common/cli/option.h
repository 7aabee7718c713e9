/* One option of a tool: its help, and how its text becomes a field of the tool's `struct options`.
 * Commands read those fields, and nothing looks an option up by its name. */
#pragma once
#include "common/base/error.h"
#include "common/base/list.h"

#include <stdint.h>

/* One use of an option on the command line. */
struct option_use {
    struct arena *arena;
    const char *name, *text;
};

/* Checks the text, and stores its value in `field`. */
typedef bool option_read_fn(const struct option_use *use, void *field, struct error *err);

struct cli_option {
    const char *name;  /* without the dashes */
    const char *value; /* "DIR", or NULL for a switch */
    const char *help;
    option_read_fn *read;
    size_t offset; /* of its field */
    char letter;
    bool adds_up; /* each use adds to its field, so it may be repeated */
    bool is_rare; /* for tests, or an old spelling: only --help --all shows it */
    bool global;  /* every command takes it */
};

/* Rows of a tool's table. The field's type must be the one that the reader's name promises. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot stand in parentheses */
#define OPTION_FIELD(field, type, reader)                                                          \
    .read = (reader), .offset = _Generic(((struct options *)0)->field, type                        \
                                         : offsetof(struct options, field))
/* NOLINTEND(bugprone-macro-parentheses) */
#define SWITCH_INTO(field) OPTION_FIELD(field, bool, option_read_switch)
#define TEXT_INTO(field, reader) OPTION_FIELD(field, const char *, reader)
#define NUMBER_INTO(field, reader) OPTION_FIELD(field, uint64_t, reader)
#define ADDED_INTO(field, type, reader) OPTION_FIELD(field, type, reader), .adds_up = true
#define LIST_INTO(field, reader) ADDED_INTO(field, struct strings, reader)

/* A set of options, by their places in the tool's table. */
typedef uint64_t option_set;
#define OPTION(name) ((option_set)1 << OPTION_##name)

option_read_fn option_read_switch;
/* Into a text. */
option_read_fn option_read_text, option_read_fingerprint, option_read_pem_file, option_read_proxy;
/* Into a list, which each use extends. */
option_read_fn option_add_text, option_add_fingerprint;
/* Into a number: bytes from "100M" (powers of 1000) or "4GiB" (of 1024); seconds from "30d", "12h"
 * or a bare number of days. */
option_read_fn option_read_size, option_read_duration;
