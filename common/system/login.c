#include "common/system/login.h"

#include "common/base/text.h"
#include "common/system/file.h"

#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

const char *login_name(struct arena *arena)
{
    uint64_t login = UINT32_MAX; /* the kernel's "nobody has logged in" */
    text_to_number(file_read_optional(arena, "/proc/self/loginuid"), &login);
    if (login == UINT32_MAX && getuid() == 0 && getenv("SUDO_USER"))
        return text_copy(arena, getenv("SUDO_USER"));
    uid_t uid = login == UINT32_MAX ? getuid() : (uid_t)login;
    const struct passwd *user = getpwuid(uid);
    return user ? text_copy(arena, user->pw_name) : text_format(arena, "uid %u", uid);
}
