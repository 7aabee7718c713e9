/* Tells the probe what is installed, in the arguments of kernels/protocol.h. All that it says of a
 * family comes from that family's row, so a new family needs no code here or in the probe. */
#pragma once
#include "pkgtool/verify/verifier.h"

/* Fills verifier->arguments. It also runs nvcc, and adds a check if that compiles nothing. */
void probe_arguments_make(struct verifier *verifier);
/* Whether the probe is asked to load this library. */
bool probe_must_load(const struct verifier *verifier, const struct entry *entry);
