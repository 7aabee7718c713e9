/* What a vendor's .deb or .rpm is, from its name, version and files. */
#pragma once
#include "repo-builder/pack/job.h"

void classify_package(struct job *job, struct package *package, struct members members);
