/* Making a call and putting its status into words. */
#pragma once
#include "kernels/probe.h"

void call_announce(struct place place, const char *name);
/* Reports a status other than success, as the machine's fault or the install's. */
bool call_succeeded(const struct probe *probe, struct place place, const char *name,
                    status_code status);

/* Needs `probe` and `place` in scope. */
#define CALL(name, ...)                                                                            \
    (call_announce(place, #name), call_succeeded(probe, place, #name, probe->api.name(__VA_ARGS__)))
