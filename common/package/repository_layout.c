#include "common/package/repository_layout.h"

const struct layout_name repository_layout[] = {
    {.path = SIGNED_RELEASE_FILE, .traits = LAYOUT_INDEX},
    {.path = RELEASE_FILE, .traits = LAYOUT_INDEX},
    {.path = PACKAGES_FILE, .traits = LAYOUT_INDEX},
    {.path = POOL_DIRECTORY, .traits = LAYOUT_DIRECTORY | LAYOUT_CONTENT},
    {.path = LISTS_DIRECTORY, .traits = LAYOUT_DIRECTORY | LAYOUT_CONTENT},
    {.path = HOST_DIRECTORY, .traits = LAYOUT_DIRECTORY | LAYOUT_CONTENT},
    {.path = FILES_DIRECTORY, .traits = LAYOUT_DIRECTORY | LAYOUT_CONTENT},
    {.path = DELTAS_DIRECTORY, .traits = LAYOUT_DIRECTORY},
    {.path = BY_HASH_TOP, .traits = LAYOUT_DIRECTORY | LAYOUT_CONTENT},
    {.path = BY_HASH_DIRECTORY, .traits = LAYOUT_DIRECTORY},
    {.path = KEY_FILE, .traits = LAYOUT_CONTENT},
    {.path = SUCCESSORS_DIRECTORY, .traits = LAYOUT_DIRECTORY},
    {.path = TOOL_DIRECTORY, .traits = LAYOUT_DIRECTORY},
    {.path = TOOL_DIRECTORY "/x86_64", .traits = LAYOUT_CONTENT},
    {.path = TOOL_DIRECTORY "/aarch64", .traits = LAYOUT_CONTENT},
    {0},
};
