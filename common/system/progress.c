#include "common/system/progress.h"

#include "common/system/process.h"

struct progress progress_start(struct events *events, const char *label, uint64_t total)
{
    return (struct progress){
        .events = events, .label = label, .total = total, .started = process_clock()};
}

void progress_advance(struct progress *progress, uint64_t bytes)
{
    if (!progress)
        return;
    progress->done += bytes;
    event_send(progress->events,
               &(struct event){.kind = EVENT_PROGRESS_ADVANCED, .progress = progress});
}

void progress_observe(void *progress, const void *data, size_t size)
{
    (void)data;
    progress_advance(progress, size);
}

void progress_finish(struct progress *progress, bool succeeded)
{
    enum event_kind kind = succeeded ? EVENT_PROGRESS_DONE : EVENT_PROGRESS_FAILED;
    event_send(progress->events, &(struct event){.kind = kind, .progress = progress});
}
