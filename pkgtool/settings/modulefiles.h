/* cuda/X.Y for Environment Modules and Lmod, for each toolkit that pkgtool has packages in. */
#pragma once
#include "pkgtool/context.h"
#include "pkgtool/settings/settings_file.h"

const char *modulefiles_directory(const struct context *context); /* for MODULEPATH */
/* Goes by what is on the disk. A modulefile that someone else wrote stays. */
MUST_CHECK bool modulefiles_refresh(const struct context *context, struct settings_pass *pass,
                                    struct error *err);
