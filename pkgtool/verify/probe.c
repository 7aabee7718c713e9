#include "pkgtool/verify/probe.h"

#include "common/base/path.h"
#include "common/base/text.h"
#include "common/system/file.h"
#include "common/system/process.h"

#include <stdlib.h>
#include <string.h>

#define PROBE_NAME "pkgtool-probe"

/* Compiling PTX for a new GPU can take minutes. */
enum { STEP_SECONDS = 300, LISTING_SECONDS = 60, MOST_OUTPUT_SHOWN = 400 };

struct strings probe_driver_directories(struct arena *arena)
{
    struct strings all = strings_split(arena, getenv("LD_LIBRARY_PATH"), ":;"), found = {0};
    FOR_EACH (directory, all)
        if (file_type_followed(path_join(arena, directory, "libcuda.so.1")) == FILE_REGULAR)
            LIST_ADD(arena, found, directory);
    return found;
}

static bool launch(struct arena *arena, struct strings arguments, struct strings directories,
                   int seconds, struct process_result *result, struct error *err)
{
    const char *own = process_own_directory(arena);
    const char *program = path_join(arena, own, PROBE_NAME);
    if (file_type_followed(program) == FILE_ABSENT)
        program = path_join(arena, own, PROBE_FROM_BINDIR "/" PROBE_NAME);
    struct process process = {.silence_seconds = seconds};
    struct strings search = {0}, drivers = probe_driver_directories(arena);
    LIST_ADD(arena, process.argv, program);
    FOR_EACH (argument, arguments)
        LIST_ADD(arena, process.argv, argument);
    FOR_EACH (directory, directories) {
        strings_add_once(arena, &search, directory);
        if (owner_can_reach(directory)) /* and so could have put anything there */
            process.user = owner_adopted();
    }
    FOR_EACH (directory, drivers)
        strings_add_once(arena, &search, directory);
    LIST_ADD(arena, process.environment, "LD_PRELOAD");
    LIST_ADD(arena, process.environment,
             text_format(arena, "LD_LIBRARY_PATH=%s", strings_join(arena, search, ":")));
    if (process_run(arena, &process, result, err))
        return true;
    return error_replace_hint(err, "keep " PROBE_NAME " beside pkgtool, or pass --no-verify");
}

struct driver_answer probe_ask_driver(struct arena *arena)
{
    struct driver_answer answer = {0};
    struct process_result result;
    struct error ignored;
    if (!launch(arena, strings_split(arena, "--list-gpus", " "), (struct strings){0},
                LISTING_SECONDS, &result, &ignored))
        return answer;
    struct strings lines = strings_split(arena, result.report, "\n");
    FOR_EACH (line, lines) {
        struct strings fields = strings_split(arena, line, "\t");
        if (fields.count == 2 && text_equal(fields.items[0], "cuda"))
            answer.cuda = fields.items[1];
        if (fields.count != 3 || !text_equal(fields.items[0], "gpu"))
            continue;
        struct gpu *gpu = NEW(arena, struct gpu);
        *gpu = (struct gpu){fields.items[2], fields.items[1]};
        LIST_ADD(arena, answer.gpus, gpu);
    }
    return answer;
}

/* "<word> <stage> <gpu> <text>", with tabs between. */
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

bool probe_run(const struct invocation *call, const char *toolkit, struct strings arguments,
               struct strings directories, struct checks *checks, struct error *err)
{
    static const char *const outcomes[] = {"pass", "fail", "skip", "untested"};
    struct process_result result;
    struct check step = {toolkit, STAGE_LOADER, -1, .detail = "starting"};
    struct arena *arena = call->arena;
    uint64_t seconds = STEP_SECONDS;
    if (cli_flag(call, "step-timeout") &&
        (!text_to_number(cli_value(call, "step-timeout"), &seconds) || !seconds ||
         seconds > INT32_MAX))
        return error_set(err, ERROR_USAGE, "--step-timeout takes a number of seconds from 1");
    if (!launch(arena, arguments, directories, (int)seconds, &result, err))
        return false;
    struct strings lines = strings_split(arena, result.report, "\n");
    FOR_EACH (line, lines) {
        struct check check = {toolkit};
        const char *word = parse_line(arena, line, &check);
        if (text_equal(word, "begin"))
            step = check;
        for (check.outcome = 0; check.outcome < COUNT_OF(outcomes); check.outcome++)
            if (text_equal(word, outcomes[check.outcome]))
                checks_add(arena, checks, check);
    }
    if (!strings_contain(lines, "done")) {
        /* Nothing of ours is at work while the driver starts. */
        step.outcome = step.stage == STAGE_DRIVER ? OUTCOME_UNTESTED : OUTCOME_FAIL;
        step.detail = describe_end(arena, &result, step);
        checks_add(arena, checks, step);
    }
    return true;
}
