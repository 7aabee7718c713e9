/* What the file names of Python's wheels say: NAME-VERSION[-BUILD]-PYTHON-ABI-PLATFORM.whl. */
#pragma once

#include "common/package/artifact.h"

struct artifact_list wheels_among(struct arena *arena, struct artifact_list files);
const char *wheel_project(struct arena *arena,
                          const struct artifact *wheel); /* "nvidia-cudnn-cu12" */
const char *wheel_version(struct arena *arena, const struct artifact *wheel);
struct strings wheels_projects(struct arena *arena, struct artifact_list wheels); /* each once */
