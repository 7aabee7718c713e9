#include "common/base/event.h"

#include "common/base/text.h"

void event_send(struct events *events, const struct event *event)
{
    if (events)
        events->receive(events, event);
}

void event_vsay(struct events *events, enum event_kind kind, const char *format, va_list args)
{
    SCRATCH_ARENA(scratch);
    va_list copy;
    va_copy(copy, args);
    char *text = text_vformat(scratch, format, copy);
    va_end(copy);
    struct event event = {.kind = kind, .text = text};
    suggestions_find(&event.suggestions, text, 0, format, args);
    event_send(events, &event);
}

void event_say(struct events *events, enum event_kind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    event_vsay(events, kind, format, args);
    va_end(args);
}
