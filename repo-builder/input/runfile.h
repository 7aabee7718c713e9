/* Unpacks a runfile without running it, and checks the sums that its makeself header records. */
#pragma once
#include "repo-builder/input/input.h"
#include "repo-builder/input/makeself.h"

MUST_CHECK bool runfile_read_header(struct arena *arena, const struct input *input,
                                    struct makeself *header, struct error *err);
/* Checks one part's sums, and reads it as a tar unless `collector` is NULL. */
MUST_CHECK bool runfile_read_part(struct input *input, const struct makeself_part *part,
                                  struct collector *collector, unsigned threads, struct error *err);
/* Reads all parts. The header of a driver's runfile is refused here. */
MUST_CHECK bool runfile_unpack(struct input *input, struct collector *collector, unsigned threads,
                               struct error *err);
