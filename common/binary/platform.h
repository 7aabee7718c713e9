/* Debian, the kernel and NVIDIA each have their own name for a processor architecture. This is the
 * table that translates between them. */
#pragma once

struct platform {
    const char *debian;    /* "amd64" */
    const char *machine;   /* "x86_64" */
    const char *multiarch; /* "x86_64-linux-gnu" */
    const char *target;    /* "x86_64-linux", under a toolkit's targets/ */
};

/* By Debian's name, the kernel's or NVIDIA's; NULL for another. */
const struct platform *platform_find(const char *name);
