#include "common/system/parallel.h"

#include <pthread.h>
#include <sched.h>

enum { MOST_THREADS = 64 };

struct queue {
    pthread_mutex_t mutex;
    size_t next, count, first_failure;
    parallel_task_fn *task;
    void *context;
    struct error *err;
};

unsigned parallel_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores) : 1;
}

void parallel_limit_cores(unsigned count)
{
    cpu_set_t allowed, kept;
    int first = sched_getcpu(); /* so that several limited runs do not all share core 0 */
    if (first < 0 || sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        return;
    CPU_ZERO(&kept);
    for (int i = 0; i < CPU_SETSIZE && (unsigned)CPU_COUNT(&kept) < count; i++)
        if (CPU_ISSET((first + i) % CPU_SETSIZE, &allowed))
            CPU_SET((first + i) % CPU_SETSIZE, &kept);
    sched_setaffinity(0, sizeof kept, &kept);
}

static void *work(void *argument)
{
    struct queue *queue = argument;
    pthread_mutex_lock(&queue->mutex);
    while (queue->next < queue->count && queue->first_failure == queue->count) {
        size_t index = queue->next++;
        struct error err = {0};
        pthread_mutex_unlock(&queue->mutex);
        bool ok = queue->task(queue->context, index, &err);
        pthread_mutex_lock(&queue->mutex);
        if (!ok && index < queue->first_failure) {
            queue->first_failure = index;
            *queue->err = err;
        }
    }
    pthread_mutex_unlock(&queue->mutex);
    return NULL;
}

bool parallel_run(size_t count, unsigned jobs, parallel_task_fn *task, void *context,
                  struct error *err)
{
    struct queue queue = {.mutex = PTHREAD_MUTEX_INITIALIZER,
                          .next = 0,
                          .count = count,
                          .first_failure = count,
                          .task = task,
                          .context = context,
                          .err = err};
    pthread_t threads[MOST_THREADS];
    size_t started = 0;
    while (started + 1 < jobs && started + 1 < count && started < MOST_THREADS &&
           pthread_create(&threads[started], NULL, work, &queue) == 0)
        started++;
    work(&queue);
    while (started)
        pthread_join(threads[--started], NULL);
    return queue.first_failure == count;
}
