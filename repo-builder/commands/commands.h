#pragma once
#include "common/cli/cli.h"

extern const struct command cmd_add, cmd_list, cmd_remove, cmd_check, cmd_key_show;
