/* Why a program looked for one of CUDA's libraries in vain, and what gives it that library. */
#include "pkgtool/doctor/doctor.h"

#include "common/base/path.h"
#include "common/package/version.h"
#include "pkgtool/sysroot/prefix.h"

/* The default toolkit if it has that file, or else the newest that does; or NULL. */
static const char *toolkit_with(const struct doctor *doctor, const char *name)
{
    const char *found = NULL;
    FOR_EACH (state, doctor->world->toolkits) {
        const char *path = text_format(doctor->arena, "%s/lib64/%s",
                                       prefix_of(doctor->sysroot, state->version).path, name);
        if (file_type_followed(path) == FILE_REGULAR &&
            !(found && text_equal(found, doctor->world->default_toolkit)))
            found = state->version;
    }
    return found;
}

/* Only these libraries carry their toolkit's major in their soname. */
static const char *cuda_major_of(struct arena *arena, const char *name)
{
    const char *groups[2] = {0};
    return text_match(arena, name,
                      "^lib(cudart|cublas|cublasLt|nvrtc|nvJitLink|nvjpeg|cupti|npp[a-z]+)\\.so\\.("
                      "[0-9]+)",
                      groups, COUNT_OF(groups))
               ? groups[1]
               : NULL;
}

static bool has_major(const struct doctor *doctor, const char *major)
{
    FOR_EACH (state, doctor->world->toolkits)
        if (version_starts_with(state->version, major))
            return true;
    return false;
}

static const char *exec_command(const struct doctor *doctor, const char *toolkit,
                                struct strings argv)
{
    struct buffer command = buffer_new(doctor->arena);
    buffer_printf(&command, "pkgtool exec %s --", toolkit);
    FOR_EACH (word, argv)
        buffer_printf(&command, " %s", doctor_quote(doctor, word));
    return command.data;
}

void explain_missing(struct doctor *doctor, const struct library_request *request,
                     struct strings argv, enum severity severity)
{
    struct arena *arena = doctor->arena;
    const struct toolkit_states toolkits = doctor->world->toolkits;
    const char *name = path_name(request->name), *holder = toolkit_with(doctor, name);
    const char *major = cuda_major_of(arena, name);
    const char *cause = "",
               *fix = text_format(arena, "pkgtool provides %s", doctor_quote(doctor, name));
    if (patterns_match(doctor->tables->driver_libraries, name)) {
        cause = "; it comes with the driver, and a container gets it when the GPU is passed in";
        fix = REINSTALL_DRIVER;
    } else if (holder) {
        cause = text_format(arena, "; CUDA %s has it, so run it with `pkgtool exec %s`", holder,
                            holder);
        fix = exec_command(doctor, holder, argv);
    } else if (major && toolkits.count && !has_major(doctor, major)) {
        const char *present =
            text_or(doctor->world->default_toolkit, toolkits.items[toolkits.count - 1]->version);
        cause = text_format(arena, "; it was built for CUDA %s, and this is %s", major,
                            version_head(arena, present, 1));
        fix = text_format(arena, "sudo pkgtool install cuda=%s", major);
    }
    doctor_find(doctor, severity, "library-not-found", fix, "%s looked for %s in vain%s",
                request->wanted_by, request->name, cause);
}
