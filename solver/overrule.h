/* --ignore: the admin overrules a fact of the machine, which then constrains nothing. */
#pragma once
#include "solver/machine.h"

enum machine_field {
    FIELD_DRIVER = 1 << 0,
    FIELD_GPUS = 1 << 1,
    FIELD_GLIBC = 1 << 2,
    FIELD_LIBRARIES = 1 << 3,
    FIELD_SYSTEM_PACKAGES = 1 << 4,
    EVERY_FIELD = (1 << 5) - 1,
};

/* `names` may list several, with commas. An unknown one is ERROR_USAGE. */
MUST_CHECK bool machine_fields_add(struct arena *arena, const char *names, unsigned *fields,
                                   struct error *err);
struct strings machine_fields_names(struct arena *arena, unsigned fields);
struct machine machine_without(const struct machine *machine, unsigned fields);
/* Adds to a refusal's hint that ignoring `fields` ends it. Returns false. */
bool hint_overruling(struct arena *arena, unsigned fields, struct error *err);
