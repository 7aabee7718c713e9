#include "common/system/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>

static atomic_int received;

static void remember(int number)
{
    received = number;
}

void interrupt_catch(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    const struct sigaction action = {.sa_handler = remember, .sa_flags = SA_RESTART | SA_RESETHAND};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction before;
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN) /* nohup */
            sigaction(numbers[i], &action, NULL);
    }
}

bool interrupt_check(struct error *err)
{
    if (!received)
        return true;
    return error_fail(err, ERROR_SYSTEM, CAUSE("stopped by a signal (%s)", strsignal(received)),
                      HINT("nothing was changed; run the command again to start over"));
}
