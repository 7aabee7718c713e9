/* /usr/local/cuda, which other installers use too. It is made when it is absent, and otherwise
 * moved only on request. Another installer's directory in its place is never touched. */
#pragma once
#include "db/db.h"
#include "pkgtool/sysroot/sysroot.h"

const char *default_link_path(const struct sysroot *sysroot);
const char *default_link_text(const struct sysroot *sysroot); /* NULL unless it is a link */
const char *default_link_text_for(struct arena *arena, const char *toolkit);
/* The toolkit of `world` that it leads to, by whatever way; or NULL. */
const char *default_link_toolkit(const struct sysroot *sysroot, const struct world *world);
/* NULL removes it. Anything there that is no link stays. */
MUST_CHECK bool default_link_set(const struct sysroot *sysroot, const char *text,
                                 struct error *err);
/* The text that makes `toolkit` the default on request; refuses to replace a real directory. */
MUST_CHECK bool default_link_plan(const struct sysroot *sysroot, const struct generation *current,
                                  const char *toolkit, const char **text, struct error *err);
/* What is wrong with it, or NULL; `text` is what it should be then. A link that another tool has
 * moved to a toolkit is no fault. */
const char *default_link_fault(const struct sysroot *sysroot, const struct generation *current,
                               const char **text);
/* Also replaces a copy of the toolkit that stands in its place. */
MUST_CHECK bool default_link_mend(const struct sysroot *sysroot, const struct generation *current,
                                  struct error *err);
