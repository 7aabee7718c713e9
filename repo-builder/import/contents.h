/* An archive that is no download itself, but may hold some. */
#pragma once
#include "repo-builder/pack/job.h"

MUST_CHECK bool import_contents(struct job *job, struct input *input, struct error *err);
