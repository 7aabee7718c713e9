/* Reads and writes the "Name: value" text of Debian's control files and indexes. Names match
 * without regard to case. Text that two programs could read differently is refused. */
#pragma once
#include "common/base/error.h"
#include "common/base/list.h"
#include "common/base/text.h"

/* A value of several lines keeps its newlines, and each later line its leading blank. */
struct field {
    const char *name, *value;
};

DECLARE_LIST(stanza, struct field);
DECLARE_LIST(stanzas, struct stanza);

/* Accepts CRLF, a byte-order mark and comments. A repeated field or a NUL is ERROR_INPUT. */
MUST_CHECK bool deb822_parse(struct arena *arena, const char *text, size_t size,
                             struct stanzas *stanzas, struct error *err);
/* The same without a copy: `text`, which a NUL must follow, is cut up and borrowed. */
MUST_CHECK bool deb822_parse_in_place(struct arena *arena, char *text, size_t size,
                                      struct stanzas *stanzas, struct error *err);
MUST_CHECK bool deb822_parse_one(struct arena *arena, const char *text, size_t size,
                                 struct stanza **stanza, struct error *err);

/* Fields without a value are left out. */
struct stanza *stanza_of(struct arena *arena, const struct field *fields, size_t count);
const char *stanza_get(const struct stanza *stanza, const char *name); /* NULL when absent */
/* A NULL or empty value removes the field. Both strings are borrowed. */
void stanza_set(struct arena *arena, struct stanza *stanza, const char *name, const char *value);
/* No value can start another field or stanza, whatever it holds. */
void stanza_write(const struct stanza *stanza, struct buffer *out);
char *stanza_text(struct arena *arena, const struct stanza *stanza);
