/* Bytes and rate of a long step: a bar on a terminal, and elsewhere a plain line now and then.
 * Several threads may advance one step. */
#pragma once
#include "common/ui/ui.h"

struct progress {
    struct ui *ui;
    const char *label;
    uint64_t done, total;
    double started, shown;
};

struct progress progress_start(struct ui *ui, const char *label, uint64_t total);
void progress_advance(struct progress *progress, uint64_t bytes);     /* accepts NULL */
void progress_observe(void *progress, const void *data, size_t size); /* a source_observer_fn */
/* Leaves one line of totals behind, if the step succeeded and was long enough to be noticed. */
void progress_finish(struct progress *progress, bool succeeded);
