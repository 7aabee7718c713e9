/* Files that dpkg or rpm installed are theirs to remove. */
#pragma once
#include "pkgtool/toolkit/prefix.h"

/* Refuses, with the command that removes the owner, if any of `paths` in the prefix has one. */
MUST_CHECK bool owners_check(const struct prefix *prefix, struct strings paths, struct error *err);
