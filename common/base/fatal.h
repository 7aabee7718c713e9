/* Ends the program at once with exit 1, and with the JSON object if that was asked for. This is
 * safe because every operation must survive a crash anyway. */
#pragma once
#include <stdbool.h>

void fatal_prints_json(bool json);
/* Both texts are constants that need no quoting in JSON. */
_Noreturn void fatal(const char *message, const char *hint);
_Noreturn void fatal_out_of_memory(void);
