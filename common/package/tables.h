/* What NVIDIA changes every few months, from data/compatibility.json. Both tools carry a copy, and
 * a signed repository can bring one with a higher revision. The keys driver_modules,
 * driver_companions and fabric_managers are there only for earlier releases. */
#pragma once
#include "common/base/error.h"
#include "common/package/family.h"
#include "common/package/packaging.h"

#define TABLES_FILE "compatibility.json"

enum { FIRST_MAJOR_WITH_COMPATIBLE_MINORS = 11 };

struct toolkit_facts {
    const char *version; /* "13.0" */
    const char *driver;  /* the one that the release came with, or NULL */
    const char *driver_floor, *lowest_gpu;
    const char *compat_floor; /* the oldest driver branch that its cuda-compat runs on, or NULL */
    const char *newest_gcc;   /* the major version that its nvcc still takes, or NULL */
    bool known;               /* false: guessed from another release of the same major */
};

/* From that glibc on, its math.h declares functions in another way than those toolkits do. */
struct glibc_clash {
    const char *toolkits; /* a range */
    const char *glibc;
};
DECLARE_LIST(glibc_clashes, struct glibc_clash);

/* Bounds are ranges as pins write them. */
struct build_rule {
    const char *family, *versions;
    const char *lowest_gpu; /* or NULL */
    bool exact_minor;       /* a build serves only the toolkit that it was made for */
};

struct framework_build {
    const char *cuda;    /* a range of toolkits */
    struct strings pins; /* the libraries, as pins */
};
DECLARE_LIST(framework_builds, struct framework_build);

struct framework_release {
    const char *framework, *versions;
    bool brings_libraries;
    struct framework_builds builds;
    const char *several_gpus; /* a pin that is needed with more than one, or NULL */
};

/* Each is the first GPU, PCI device id or driver version of which it is true. */
struct driver_facts {
    const char *open_from_gpu, *open_from_device;           /* the open module runs it */
    const char *only_open_from_gpu, *only_open_from_device; /* the proprietary one does not */
    const char *has_open_module, *has_module_type, *runs_new_gpus, *drops_old_gpus;
    const char *signs_with_dkms; /* its installer takes --dkms together with a signing key */
};

struct gpu_generation {
    const char *name;
    const char *capabilities;               /* a range, or NULL */
    struct strings devices;                 /* ranges of PCI ids: "0fc0-103f" */
    const char *first_driver, *last_driver; /* branches, or NULL */
    const char *first_cuda; /* the first that builds machine code that it runs; or NULL */
    bool only_open;         /* the proprietary module does not run it */
};
DECLARE_LIST(generation_table, struct gpu_generation);

DECLARE_LIST(toolkit_table, struct toolkit_facts);
DECLARE_LIST(family_table, struct family_facts);
DECLARE_LIST(rule_table, struct build_rule);
DECLARE_LIST(framework_table, struct framework_release);

struct tables {
    const char *text;
    long long revision;
    bool is_built_in;
    struct toolkit_table toolkits; /* oldest first */
    struct glibc_clashes glibc_clashes;
    struct family_table families;
    struct rule_table rules;
    struct framework_table frameworks;
    struct driver_facts driver;
    struct stack_facts stack;
    struct generation_table gpu_generations;
    struct strings not_fetched; /* patterns: components of CUDA's manifest that no toolkit needs */
    struct strings licences;    /* "cudnn=...", for a package that brings no text */
    struct strings framework_aliases;  /* "torch=pytorch" */
    struct strings optional_libraries; /* patterns: what they need may be absent */
    struct strings optional_tools;     /* patterns: packages that a toolkit can do without */
    struct strings started_programs;   /* in bin; with --version, each prints that and ends */
    struct strings tool_groups;        /* patterns: those of them that only gather others */
    struct strings complete_gpu_code;  /* families, and patterns of sonames; see contents.h */
    struct strings driver_libraries;   /* patterns: they come with the driver */
    struct strings driver_packages;    /* patterns */
    struct strings host_packages;      /* patterns: NVIDIA's other packages for apt and dnf */
    struct strings major_of_toolkit;   /* those of the next that share their toolkit's major */
    struct strings toolkit_libraries;  /* "cublas": names of components, without "lib" */
};

const struct tables *tables_built_in(struct arena *arena);
MUST_CHECK bool tables_parse(struct arena *arena, const char *text, const struct tables **tables,
                             struct error *err);

/* `carried` may be NULL. */
const struct tables *tables_newer(const struct tables *own, const struct tables *carried);
struct toolkit_facts tables_toolkit(const struct tables *tables, const char *toolkit);
/* Whether that toolkit's nvcc compiles nothing with that glibc, which may be NULL. */
bool tables_glibc_clashes(const struct tables *tables, const char *toolkit, const char *glibc);
/* The first toolkit after those that clash with it; NULL if none does, or all do. */
const char *tables_toolkit_for_glibc(const struct tables *tables, const char *glibc);
const struct family_facts *tables_family(const struct tables *tables, const char *name);
/* The family that has a shared library of this file name, or NULL. */
const struct family_facts *tables_family_with(const struct tables *tables, const char *library);
/* What a package's name says it belongs to: "cuda", "driver", a library's family, or "other". */
const char *tables_family_of(const struct tables *tables, const char *name);
/* Every rule for that version, merged. */
struct build_rule tables_rule(const struct tables *tables, const char *family,
                              const char *upstream);
/* The toolkits that a build for `built` works with: "13" or "10.1". */
const char *tables_suits(struct arena *arena, const struct tables *tables, const char *family,
                         const char *upstream, const char *built);
bool range_accepts(const char *range, const char *version); /* "=9.1" or ">=9.3,<10" */
