/* Unpacks one layer of a runfile, tar, zip or compressed file into the spool. The format is told by
 * the first bytes, never by the name. */
#pragma once
#include "repo-builder/input/runfile.h"

bool unpack_recognises(const struct input *input);
/* Fills input->members or input->decompressed, and input->oddities. After a failure the members
 * are those that were read by then. */
MUST_CHECK bool unpack(struct spool *spool, struct input *input, unsigned threads,
                       struct error *err);
