#include "pkgtool/verify/probe.h"

#include "common/base/text.h"
#include "pkgtool/host/probe_process.h"

#include <stdlib.h>
#include <string.h>

/* Compiling PTX for a new GPU can take minutes. */
enum { STEP_SECONDS = 300, MOST_OUTPUT_SHOWN = 400 };

/* Reads "<word> <stage> <gpu> <text>", with tabs between. Returns the word, or NULL for any other
 * line. */
static const char *parse_line(struct arena *arena, const char *line, struct check *check)
{
    struct strings fields = strings_split(arena, line, "\t");
    for (enum stage stage = 0; fields.count == 4 && stage < STAGE_COUNT; stage++) {
        if (text_equal(fields.items[1], stage_name(stage))) {
            check->stage = stage;
            check->gpu = (int)strtol(fields.items[2], NULL, 10);
            check->detail = fields.items[3];
            return fields.items[0];
        }
    }
    return NULL;
}

static const char *describe_end(struct arena *arena, const struct process_result *result,
                                struct check step)
{
    const char *output = text_trim(arena, result->output), *end = NULL;
    const char *fix = step.stage < STAGE_DRIVER
                          ? "a library is damaged or one of its parts is missing"
                          : "look for Xid lines in the kernel log";
    if (result->timed_out) {
        end = "the probe hung";
        fix = step.stage == STAGE_NCCL
                  ? "ACS or the IOMMU may block the GPUs' links; try with NCCL_P2P_DISABLE=1"
                  : "look for Xid lines in the kernel log, or raise --step-timeout";
    } else if (result->signal) {
        end = text_format(arena, "the probe was killed (%s)", strsignal(result->signal));
    } else {
        end = text_format(arena, "the probe ended with status %d", result->exit_status);
    }
    if (strlen(output) > MOST_OUTPUT_SHOWN)
        output += strlen(output) - MOST_OUTPUT_SHOWN;
    return text_format(arena, "%s while %s; %s%s%s", end, step.detail, fix,
                       *output ? "; it said: " : "", output);
}

bool probe_run(struct arena *arena, const struct probe_request *request, struct checks *checks,
               struct error *err)
{
    const char *toolkit = request->toolkit;
    struct process_result result;
    struct check step = {
        .toolkit = toolkit, .stage = STAGE_LOADER, .gpu = -1, .detail = "starting"};
    int seconds = request->step_seconds ? request->step_seconds : STEP_SECONDS;
    if (!probe_launch(arena, request->arguments, request->directories, seconds, &result, err))
        return false;
    struct strings lines = strings_split(arena, result.report, "\n");
    FOR_EACH (line, lines) {
        struct check check = {.toolkit = toolkit};
        const char *word = parse_line(arena, line, &check);
        if (text_equal(word, WORD_BEGIN))
            step = check;
        for (check.outcome = 0; check.outcome < OUTCOME_COUNT; check.outcome++)
            if (text_equal(word, outcome_word(check.outcome)))
                checks_add(arena, checks, check);
    }
    if (!strings_contain(lines, "done")) {
        /* The driver's stage runs none of the installed libraries, so it cannot be their fault. */
        step.outcome = step.stage == STAGE_DRIVER ? OUTCOME_UNTESTED : OUTCOME_FAIL;
        step.detail = describe_end(arena, &result, step);
        checks_add(arena, checks, step);
    }
    return true;
}
