/* Names a package's licence from the text that it brings. */
#pragma once
#include "repo-builder/input/member.h"

/* An SPDX id, or the title of NVIDIA's agreement. NULL when no text is recognised. */
MUST_CHECK bool licence_find(struct arena *arena, struct members members, const char **licence,
                             struct error *err);
