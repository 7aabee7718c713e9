#include "common/package/gpu_code.h"

#include "common/base/text.h"

static bool is_default_target_alone(struct strings targets)
{
    static const char *const defaults[] = {"30", "35", "52", "75"}; /* of nvcc 9 to 13 */
    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        if (targets.count == 1 && text_equal(targets.items[0], defaults[i]))
            return true;
    return false;
}

enum gpu_evidence gpu_code_evidence(const struct tables *tables, const char *family,
                                    const char *soname, struct strings targets)
{
    if (!targets.count)
        return GPU_CODE_STUB;
    if (strings_contain(tables->complete_gpu_code, family) ||
        patterns_match(tables->complete_gpu_code, soname))
        return is_default_target_alone(targets) ? GPU_CODE_LIKELY : GPU_CODE_COMPLETE;
    return is_default_target_alone(targets) ? GPU_CODE_STUB : GPU_CODE_LIKELY;
}
