/* Finds the version of the driver's module that the next boot would load. It reads the file itself,
 * so it needs neither modinfo nor root. */
#pragma once
#include "pkgtool/doctor/doctor.h"

/* NULL when `kernel`, a release as uname gives it, has no such module or it cannot be read. */
const char *kernel_module_version(const struct doctor *doctor, const char *kernel);
