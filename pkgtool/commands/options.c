#include "pkgtool/commands/options.h"

#include "common/package/pin.h"
#include "solver/machine.h"

#include <stdlib.h>

static bool read_step_timeout(const struct option_use *use, void *field, struct error *err)
{
    uint64_t *seconds = field;
    return (text_to_number(use->text, seconds) && *seconds && *seconds <= INT32_MAX) ||
           error_set(err, ERROR_USAGE, "--step-timeout takes a number of seconds from 1");
}

/* A network is sold in Gb/s, so a unit is taken only when it says bytes. */
static bool read_bandwidth(const struct option_use *use, void *field, struct error *err)
{
    const char *number =
        text_capture(use->arena, use->text, "^([0-9]{1,6}(\\.[0-9]+)?) ?(GB/[sS])?$");
    if (!number)
        return error_fail(
            err, ERROR_USAGE,
            CAUSE("--min-bandwidth takes gigabytes a second, not '%s'", use->text),
            HINT("write a number such as 40 or 12.5; a link of 100 Gb/s carries 12.5 GB/s"));
    *(uint64_t *)field = (uint64_t)(strtod(number, NULL) * 1e9);
    return true;
}

static bool read_transport(const struct option_use *use, void *field, struct error *err)
{
    if (!text_match(use->arena, use->text, "^[A-Za-z]", NULL, 0))
        return error_fail(err, ERROR_USAGE, CAUSE("'%s' is not the name of a transport", use->text),
                          HINT("give --require-transport a name such as IB, GDRDMA or Socket"));
    return option_read_text(use, field, err);
}

static bool read_keep(const struct option_use *use, void *field, struct error *err)
{
    return text_to_number(use->text, field) ||
           error_set(err, ERROR_USAGE, "--keep takes a number of generations");
}

static bool add_without(const struct option_use *use, void *field, struct error *err)
{
    return without_add(use->arena, use->text, field, err);
}

static bool add_ignored(const struct option_use *use, void *field, struct error *err)
{
    return machine_fields_add(use->arena, use->text, field, err);
}

const struct cli_option pkgtool_options[OPTION_COUNT + 1] = {
    [OPTION_FRAMEWORK] = {"framework", "NAME=VERSION",
                          "choose what suits a framework; may be repeated",
                          LIST_INTO(frameworks, option_add_text)},
    [OPTION_FOR] = {"for", "NAME=VERSION", "the same as --framework",
                    LIST_INTO(frameworks, option_add_text), .is_rare = true},
    [OPTION_WITHOUT] = {"without", "PATTERN",
                        "leave these components out of a toolkit; may be repeated",
                        LIST_INTO(without, add_without)},
    [OPTION_IGNORE] =
        {"ignore", "FIELD",
         "overrule driver, gpus, glibc, libraries or system_packages; may be repeated",
         ADDED_INTO(ignored, unsigned, add_ignored)},
    [OPTION_PACKAGING] = {"packaging", "NAME",
                          "take the driver as runfile, packages, signed, dkms or grid",
                          TEXT_INTO(packaging, option_read_text)},
    [OPTION_PYTHON] = {"python", "PYTHON",
                       "the Python that makes python:NAME; for verify, that of any environment",
                       TEXT_INTO(python, option_read_text)},
    [OPTION_NO_VERIFY] = {"no-verify", NULL, "skip the verification", SWITCH_INTO(no_verify)},
    [OPTION_REQUIRE_GPU] = {"require-gpu", NULL, "exit 5 and change nothing unless a GPU passes",
                            SWITCH_INTO(require_gpu)},
    [OPTION_NO_LDCONFIG] = {"no-ldconfig", NULL, "leave the loader cache alone",
                            SWITCH_INTO(no_ldconfig), .is_rare = true},
    [OPTION_IF_IDLE] = {"if-idle", NULL, "exit 7 if a running program uses what would change",
                        SWITCH_INTO(if_idle)},
    [OPTION_STEP_TIMEOUT] = {"step-timeout", "SECONDS",
                             "give up on a step of the verification after this long (default 300)",
                             NUMBER_INTO(step_seconds, read_step_timeout)},
    [OPTION_FACTS_FROM] = {"facts-from", "DIR",
                           "read /proc, /sys and /lib/modules from a copy under DIR",
                           TEXT_INTO(facts_from, option_read_text), .is_rare = true},
    [OPTION_REPORT] = {"report", "FILE", "also write it all to a file that names no host or user",
                       TEXT_INTO(report, option_read_text)},
    [OPTION_REPLACE] = {"replace", NULL, "set another installer's toolkit aside as a whole",
                        SWITCH_INTO(replace)},
    [OPTION_REPAIR] = {"repair", NULL,
                       "put back links from the store and content from a repository",
                       SWITCH_INTO(repair)},
    [OPTION_KEEP] = {"keep", "N", "keep N generations, counting the one in use (default 3)",
                     NUMBER_INTO(keep, read_keep)},
    [OPTION_OLDER_THAN] = {"older-than", "AGE", "keep what was in use within AGE, such as 30d",
                           NUMBER_INTO(older_than_seconds, option_read_duration)},
    [OPTION_SHELL] = {"shell", "NAME", "sh, csh or fish, instead of going by $SHELL",
                      TEXT_INTO(shell, option_read_text)},
    [OPTION_TAG] = {"tag", "NAME", "use the generation with this tag",
                    TEXT_INTO(tag, option_read_text)},
    [OPTION_METRICS] = {"metrics", "FILE", "also write the result in Prometheus's text format",
                        TEXT_INTO(metrics, option_read_text)},
    [OPTION_CLUSTER] = {"cluster", NULL,
                        "under srun, mpirun or torchrun: all-reduce across the job's GPUs",
                        SWITCH_INTO(cluster)},
    [OPTION_MIN_BANDWIDTH] = {"min-bandwidth", "GB/S",
                              "with --cluster: fail below this bus bandwidth",
                              NUMBER_INTO(least_bandwidth, read_bandwidth)},
    [OPTION_REQUIRE_TRANSPORT] = {"require-transport", "NAME",
                                  "with --cluster: fail unless NCCL uses it, such as IB or GDRDMA",
                                  TEXT_INTO(transport, read_transport)},
    [OPTION_RENDEZVOUS] = {"rendezvous", "HOST[:PORT]",
                           "with --cluster: where rank 0 is, if the launcher does not say",
                           TEXT_INTO(rendezvous, option_read_text)},
    [OPTION_REPRODUCIBLE] = {"reproducible", NULL,
                             "leave out the serial number, the time and the machine's name",
                             SWITCH_INTO(reproducible)},
    [OPTION_COPY] = {"copy", NULL, "keep a copy of the repository on this machine",
                     SWITCH_INTO(copy)},
    [OPTION_AVAILABLE] = {"available", NULL, "list the repositories' packages",
                          SWITCH_INTO(available)},
    [OPTION_WITH_DRIVER] = {"with-driver", NULL,
                            "name the loaded driver too, so that apply reports its drift",
                            SWITCH_INTO(with_driver)},
    [OPTION_ALL] = {"all", NULL, "also the driver, host packages and sets that pkgtool brought",
                    SWITCH_INTO(all)},
    [OPTION_GROUP] = {"group", "NAME", "this machine's group in the site file; it is remembered",
                      TEXT_INTO(group, option_read_text)},
    [OPTION_FINGERPRINT] = {"fingerprint", "FPR",
                            "the key that must have signed it; may be repeated",
                            LIST_INTO(fingerprints, option_add_fingerprint)},
    [OPTION_CA_FILE] = {"ca-file", "FILE", "trust this certificate authority for the URL",
                        TEXT_INTO(http.ca_file, option_read_pem_file)},
    [OPTION_PROXY] = {"proxy", "URL", "reach the URL through this proxy",
                      TEXT_INTO(http.proxy, option_read_proxy)},
    [OPTION_ROOT] = {"root", "DIR", "manage the system under DIR; needs no privileges",
                     TEXT_INTO(root, option_read_text), .global = true},
    [OPTION_PREFIX] = {"prefix", "DIR", "keep toolkits, configuration and state in DIR alone",
                       TEXT_INTO(prefix, option_read_text), .global = true},
    [OPTION_DRY_RUN] = {"dry-run", NULL, "print the plan and change nothing", SWITCH_INTO(dry_run),
                        .letter = 'n', .global = true},
    [OPTION_PROFILE] = {"profile", "FILE", "use these facts instead of this machine's",
                        TEXT_INTO(profile, option_read_text), .global = true},
    [OPTION_ALLOW_EXPIRED] = {"allow-expired", NULL,
                              "accept an index past its expiry, as when the clock is wrong",
                              SWITCH_INTO(allow_expired), .global = true},
};
