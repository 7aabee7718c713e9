/* Edit distance for "did you mean", regular expressions and globs. */
#include "common/base/text.h"

#include <fnmatch.h>
#include <regex.h>
#include <string.h>

static size_t smaller(size_t left, size_t right)
{
    return left < right ? left : right;
}

size_t text_distance(const char *left, const char *right)
{
    enum { LONGEST = 63 };
    size_t rows = strlen(left), columns = strlen(right);
    if (rows > LONGEST || columns > LONGEST)
        return rows + columns;
    size_t cost[LONGEST + 1][LONGEST + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i + j;
            if (i && j)
                best = smaller(smaller(cost[i - 1][j], cost[i][j - 1]) + 1,
                               cost[i - 1][j - 1] + (left[i - 1] != right[j - 1]));
            if (i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1])
                best = smaller(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

bool text_match(struct arena *arena, const char *text, const char *pattern, const char **groups,
                size_t count)
{
    regex_t expression;
    regmatch_t spans[10];
    if (!text || count >= COUNT_OF(spans) ||
        regcomp(&expression, pattern, REG_EXTENDED | REG_NEWLINE) != 0)
        return false;
    bool found = regexec(&expression, text, COUNT_OF(spans), spans, 0) == 0;
    regfree(&expression);
    for (size_t i = 0; found && i < count; i++) {
        regmatch_t span = spans[i + 1];
        groups[i] = span.rm_so < 0
                        ? NULL
                        : text_slice(arena, text + span.rm_so, (size_t)(span.rm_eo - span.rm_so));
    }
    return found;
}

const char *text_capture(struct arena *arena, const char *text, const char *pattern)
{
    const char *group = NULL;
    text_match(arena, text, pattern, &group, 1);
    return group;
}

bool text_glob(const char *text, const char *pattern)
{
    /* fnmatch() converts both to wide characters first, and most texts differ at the start. */
    if (strncmp(text, pattern, strcspn(pattern, "*?[\\")) != 0)
        return false;
    return fnmatch(pattern, text, FNM_PATHNAME) == 0;
}
