#include "common/cli/values.h"

#include <stdlib.h>

struct unit {
    const char *names;
    double factor;
};

static const struct unit sizes[] = {
    {"b", 1},           {"k kb", 1e3},      {"m mb", 1e6},      {"g gb", 1e9},
    {"ki kib", 0x1p10}, {"mi mib", 0x1p20}, {"gi gib", 0x1p30}, {0}};
static const struct unit durations[] = {{"d day days", 86400},    {"s sec seconds", 1},
                                        {"min minutes", 60},      {"h hour hours", 3600},
                                        {"w week weeks", 604800}, {0}};

/* A bare number takes the first unit. */
static bool measure(struct arena *arena, const char *text, const struct unit *units,
                    uint64_t *result)
{
    const char *groups[3];
    if (!text_match(arena, text_lower(arena, text), "^([0-9]{1,15}(\\.[0-9]+)?) ?([a-z]*)$", groups,
                    3))
        return false;
    for (const struct unit *unit = units; unit->names; unit++) {
        double value = strtod(groups[0], NULL) * unit->factor;
        if (*groups[2] && !strings_contain(strings_split(arena, unit->names, " "), groups[2]))
            continue;
        *result = value < 0x1p62 ? (uint64_t)value : 0;
        return value < 0x1p62;
    }
    return false;
}

bool cli_size(const struct invocation *call, const char *name, uint64_t *bytes, struct error *err)
{
    const char *text = cli_value(call, name);
    return !text || (measure(call->arena, text, sizes, bytes) && *bytes) ||
           error_fail(err, ERROR_USAGE, CAUSE("'%.100s' is not a size", text),
                      HINT("write it as --%s 100M, 4G or 4GiB", name));
}

bool cli_duration(const struct invocation *call, const char *name, uint64_t *seconds,
                  struct error *err)
{
    const char *text = cli_value(call, name);
    return !text || measure(call->arena, text, durations, seconds) ||
           error_fail(err, ERROR_USAGE, CAUSE("'%.100s' is not a length of time", text),
                      HINT("write it as --%s 30d; the units are s, min, h, d and w", name));
}

bool cli_http_settings(const struct invocation *call, struct http_settings *settings,
                       struct error *err)
{
    const char *file = cli_value(call, "ca-file");
    settings->proxy = cli_value(call, "proxy");
    if (settings->proxy && !http_check_url(settings->proxy, err))
        return error_wrap(err, "--proxy");
    if (!file)
        return true;
    settings->ca_file = file_absolute(call->arena, file);
    return (file_type_followed(file) == FILE_REGULAR && !text_has_control(settings->ca_file)) ||
           error_fail(err, ERROR_INPUT, CAUSE("--ca-file %s is not a file", file),
                      HINT("give the authority's certificate, in PEM form"));
}
