/* A list of files and links that are not as pkgtool left them, which check, verify and doctor
 * report. */
#pragma once
#include "common/base/list.h"

struct fault {
    const char *path, *what; /* "is missing" */
};
DECLARE_LIST(faults, struct fault);

void faults_add(struct arena *arena, struct faults *faults, const char *path, const char *what);
char *faults_text(struct arena *arena, struct faults faults, const char *separator, size_t most);
bool faults_name(struct faults faults, const char *path);
