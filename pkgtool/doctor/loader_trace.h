/* Reads the files that the loader writes for LD_DEBUG=libs,files: one for each process. Only
 * requests for CUDA's libraries are kept, and a line that is not understood is skipped. */
#pragma once
#include "pkgtool/doctor/doctor.h"

/* Every request in the files trace.* of `folder`, with repeats. */
struct library_requests loader_trace_read(const struct doctor *doctor, const char *folder);
