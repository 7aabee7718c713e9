/* Keeps nouveau from loading at the next boot, since NVIDIA's driver cannot share a GPU with it. */
#pragma once

#include "pkgtool/sysroot/sysroot.h"

#define NOUVEAU_SETTINGS "etc/modprobe.d/pkgtool-no-nouveau.conf"

MUST_CHECK bool nouveau_disable(const struct sysroot *sysroot, struct error *err);
