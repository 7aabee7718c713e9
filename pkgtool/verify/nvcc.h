/* Has the toolkit's nvcc compile the probe's kernel, in a scratch folder. It needs no GPU. Root
 * never runs an nvcc that another user could have replaced. */
#pragma once
#include "pkgtool/verify/verification.h"

/* Returns the PTX, or NULL with `outcome` filled in. Only a `whole` toolkit that lacks a part is a
 * failure: a host compiler that is absent or does not suit is not the install's fault. */
const char *nvcc_compile(struct arena *arena, const char *nvcc, bool whole, struct check *outcome);
