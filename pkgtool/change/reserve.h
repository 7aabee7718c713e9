/* Some space that is held back beside the database and the toolkits. gc, rollback and remove are
 * the way out of a full disk, and they write a little before they free anything. */
#pragma once
#include "pkgtool/change/installation.h"

/* Neither can fail a command. */
void reserve_release(const struct installation *installation);
void reserve_take(const struct installation *installation);
