/* Reads a package's files once and records what the server needs to solve and check. */
#pragma once
#include "common/format/file_list.h"
#include "repo-builder/pack/job.h"

MUST_CHECK bool describe_files(struct job *job, struct package *package, struct members members,
                               struct entries *entries, struct error *err);
