/* What becomes of the odd members of a download: most are left out, with a warning. */
#pragma once
#include "repo-builder/pack/job.h"

/* Takes the links that leave the root out of input->members. One that stands in the place of a
 * library of NVIDIA's is an error, since the package would lack that library. */
MUST_CHECK bool oddities_drop_stray_links(struct job *job, struct input *input,
                                          bool allow_absolute_links, struct error *err);
/* Gives the objection, if there is one, or else the warnings. */
MUST_CHECK bool oddities_report(struct job *job, const struct input *input, struct error *err);
