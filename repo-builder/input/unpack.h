/* Containers: runfiles, tars and zips, known by their first bytes. */
#pragma once
#include "repo-builder/input/input.h"
#include "repo-builder/input/makeself.h"
#include "repo-builder/input/spool.h"

bool unpack_recognises(const struct input *input);
/* Fills input->members. */
MUST_CHECK bool unpack(struct spool *spool, struct input *input, unsigned threads,
                       struct error *err);

MUST_CHECK bool runfile_read_header(struct arena *arena, const struct input *input,
                                    struct makeself *header, struct error *err);
/* Checks one part's sums, and reads it as a tar unless `collector` is NULL. */
MUST_CHECK bool runfile_read_part(struct input *input, const struct makeself_part *part,
                                  struct collector *collector, unsigned threads, struct error *err);
