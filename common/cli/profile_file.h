/* A machine's profile, from a file that the user names. */
#pragma once
#include "common/ui/ui.h"

/* The caller owns the result. */
MUST_CHECK bool profile_file_read(struct ui *ui, const char *path, json_t **profile,
                                  struct error *err);
