#include "common/package/version.h"

#include "common/base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct span {
    const char *at, *end;
};

struct parts {
    struct span epoch, upstream, revision;
};

static struct parts split(const char *version)
{
    const char *end = version + strlen(version);
    const char *colon = strchr(version, ':');
    const char *start = colon ? colon + 1 : version;
    const char *dash = strrchr(start, '-');
    return (struct parts){.epoch = {.at = version, .end = colon ? colon : version},
                          .upstream = {.at = start, .end = dash ? dash : end},
                          .revision = {.at = dash ? dash + 1 : end, .end = end}};
}

bool version_is_valid(const char *version)
{
    if (!text_made_of(version, DIGITS LOWER_CASE UPPER_CASE ".+~-:") || strlen(version) > 100)
        return false;
    struct parts parts = split(version);
    size_t epoch = (size_t)(parts.epoch.end - parts.epoch.at);
    if (strchr(version, ':') && (!epoch || epoch > 9 || strspn(version, DIGITS) != epoch))
        return false;
    return isdigit((unsigned char)*parts.upstream.at) && !text_ends(version, "-") &&
           !strchr(parts.upstream.at, ':');
}

static bool at_digit(struct span span)
{
    return span.at < span.end && isdigit((unsigned char)*span.at);
}

/* Takes one non-digit. A tilde sorts before the end, and letters before other marks. */
static int take_weight(struct span *span)
{
    if (span->at == span->end || at_digit(*span))
        return 0;
    unsigned char character = (unsigned char)*span->at++;
    if (character == '~')
        return -1;
    return isalpha(character) ? character : character + 256;
}

static struct span take_number(struct span *span)
{
    while (at_digit(*span) && *span->at == '0')
        span->at++;
    const char *start = span->at;
    while (at_digit(*span))
        span->at++;
    return (struct span){.at = start, .end = span->at};
}

static int compare_spans(struct span left, struct span right)
{
    while (left.at < left.end || right.at < right.end) {
        int weight = take_weight(&left), other = take_weight(&right);
        if (weight != other)
            return weight - other;
        if (weight)
            continue;
        struct span a = take_number(&left), b = take_number(&right);
        if (a.end - a.at != b.end - b.at)
            return a.end - a.at < b.end - b.at ? -1 : 1;
        int order = memcmp(a.at, b.at, (size_t)(a.end - a.at));
        if (order)
            return order;
    }
    return 0;
}

int version_compare(const char *left, const char *right)
{
    struct parts a = split(left), b = split(right);
    int order = compare_spans(a.epoch, b.epoch);
    if (!order)
        order = compare_spans(a.upstream, b.upstream);
    return order ? order : compare_spans(a.revision, b.revision);
}

int version_compare_items(const void *left, const void *right)
{
    return version_compare(left, right);
}

bool version_starts_with(const char *version, const char *prefix)
{
    const char *rest = text_after(version, prefix);
    return rest && !isalnum((unsigned char)*rest);
}

/* Both "+cuda13.0" and the ".cuda12.2" of rpm releases name a build, not a version. */
static const char *without_cuda_tag(struct arena *arena, struct span span)
{
    char *text = text_slice(arena, span.at, (size_t)(span.end - span.at));
    char *tag = strstr(text, "cuda");
    if (tag && tag > text && strchr("+.~", tag[-1]))
        tag[-1] = '\0';
    return text;
}

const char *version_upstream(struct arena *arena, const char *version)
{
    return without_cuda_tag(arena, split(version).upstream);
}

const char *version_revision(struct arena *arena, const char *version)
{
    const char *revision = without_cuda_tag(arena, split(version).revision);
    return *revision ? text_slice(arena, revision, strcspn(revision, "+")) : "1";
}

unsigned long version_epoch(const char *version)
{
    return strchr(version, ':') ? strtoul(version, NULL, 10) : 0;
}

const char *version_head(struct arena *arena, const char *version, int components)
{
    size_t length = strspn(version, DIGITS);
    while (--components > 0 && version[length] == '.')
        length += 1 + strspn(version + length + 1, DIGITS);
    return text_slice(arena, version, length);
}

unsigned long version_component(const char *version, int index)
{
    for (; index > 0; index--) {
        version += strspn(version, DIGITS);
        if (*version++ != '.')
            return 0;
    }
    return isdigit((unsigned char)*version) ? strtoul(version, NULL, 10) : 0;
}

bool version_is_dotted(const char *text, int fewest, int most)
{
    for (int count = 1; text && count <= most; count++) {
        size_t length = strspn(text, DIGITS);
        if (!length || length > 12)
            return false;
        text += length;
        if (*text++ != '.')
            return !text[-1] && count >= fewest;
    }
    return false;
}
