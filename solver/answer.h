/* A fact that may be unknown. Zero is "unknown", so a zeroed struct of facts constrains nothing. */
#pragma once
#include <stdbool.h>

enum answer { ANSWER_UNKNOWN, ANSWER_NO, ANSWER_YES };

static inline enum answer answer_of(bool yes)
{
    return yes ? ANSWER_YES : ANSWER_NO;
}
