/* An error is not an absence. The functions of file.h must answer even when the disk does not, so
 * they also raise a doubt here. From then on the disk layer changes nothing, and the command ends
 * with that error, whatever was concluded from the false answer. */
#pragma once
#include "common/base/error.h"

/* Goes by errno, and keeps it. "There is no such file" raises no doubt. Only the first counts. */
void doubt_raise(const char *path);
MUST_CHECK bool doubt_check(struct error *err);
/* Makes the doubt the cause of a failure, and forgets it. Returns whether there was one. */
bool doubt_take(struct error *err);

/* Until the end of the block, this errno is an answer in this thread, and raises no doubt. */
#define DOUBT_TOLERATE(number)                                                                     \
    CLEANUP(doubt_end_tolerance) const int tolerated_before = doubt_begin_tolerance(number)
enum { DOUBT_ANY_ERROR = -1 };
int doubt_begin_tolerance(int number);
void doubt_end_tolerance(const int *before);

/* For a block that cleans up by what it sees itself: an earlier doubt waits until its end. */
#define DOUBT_SET_ASIDE CLEANUP(doubt_put_back) const struct error earlier_doubt = doubt_set_aside()
struct error doubt_set_aside(void);
void doubt_put_back(const struct error *earlier);
