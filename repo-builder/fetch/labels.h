/* Which manifests may hold what a pin asks for, judged by their labels alone. */
#pragma once
#include "repo-builder/fetch/request.h"

/* In the order to read them. `listed` is newest first, and empty when the site lists nothing. */
struct strings labels_to_try(const struct request *request, struct strings listed);
