/* Tells what is whole but not ours from a download that is damaged. In a folder the first is
 * skipped, and the second is an error. */
#pragma once
#include "repo-builder/input/input.h"

/* Marks the input, and gives the error for when the user named it. */
bool input_is_foreign(struct input *input, const char *why, struct error *err);
/* Marks the input, if `err` refuses it although its package, `name`, is none of NVIDIA's. */
bool refused_package(struct input *input, const char *name, struct error *err);

/* Whether its name promises a format that is read here. */
bool is_named_like_download(const struct input *input);
/* Whether a name, a runfile's label or some content says that it is NVIDIA's, for Linux. */
bool claims_to_be_ours(const struct input *input);

/* The family whose row names this wheel, or NULL. Wheels called nvidia_* need no such row. */
const struct family_facts *wheel_family(const struct input *input);
bool is_nvidias_wheel(const struct input *input);

/* Why these members are a build for another system, or NULL. */
const char *foreign_system(const struct input *input);
/* Why they are someone else's package, whatever of NVIDIA's is inside it, or NULL. */
const char *foreign_package(const struct input *input);
/* Why they are a program that only carries NVIDIA's libraries among its own, or NULL. */
const char *foreign_program(const struct input *input);

/* The error for a file of no format that is read here. `is_whole` says that a checksum held. */
bool explain_unknown_file(struct input *input, bool is_whole, struct error *err);
