/* cuda/X.Y for Environment Modules and Lmod, for each toolkit that pkgtool has packages in. */
#pragma once
#include "pkgtool/settings/settings_file.h"
#include "pkgtool/sysroot/sysroot.h"

const char *modulefiles_directory(const struct sysroot *sysroot); /* for MODULEPATH */
/* Goes by what is on the disk. A modulefile that someone else wrote stays. */
MUST_CHECK bool modulefiles_refresh(struct settings settings, struct settings_pass *pass,
                                    struct error *err);
