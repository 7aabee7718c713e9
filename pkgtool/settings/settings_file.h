/* Small files by which pkgtool tells the rest of the system about its toolkits. */
#pragma once
#include "common/base/error.h"

/* Writes only what differs. NULL text removes the file. */
MUST_CHECK bool settings_file_set(const char *path, const char *text, struct error *err);
