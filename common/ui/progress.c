#include "common/ui/progress.h"

#include "common/base/text.h"
#include "common/system/process.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { BAR_WIDTH = 20, NOTICEABLE_BYTES = 8 << 20 };

struct progress progress_start(struct ui *ui, const char *label, uint64_t total)
{
    double now = process_clock();
    return (struct progress){ui, label, 0, total, now, now};
}

static const char *rate(struct arena *arena, const struct progress *progress, double now)
{
    double seconds = now - progress->started + 1e-6;
    return text_size(arena, (uint64_t)((double)progress->done / seconds));
}

static void show(struct progress *progress, double now)
{
    SCRATCH_ARENA(scratch);
    uint64_t done = progress->done < progress->total ? progress->done : progress->total;
    const char *figures =
        text_format(scratch, "%s of %s, %s/s", text_size(scratch, done),
                    text_size(scratch, progress->total), rate(scratch, progress, now));
    fflush(stdout);
    if (ui_is_terminal(STDERR_FILENO)) {
        char bar[BAR_WIDTH + 1] = "";
        memset(bar, '.', BAR_WIDTH);
        memset(bar, '#', (size_t)(done * BAR_WIDTH / (progress->total ? progress->total : 1)));
        fprintf(stderr, "\r%.*s\033[K", (int)ui_width(STDERR_FILENO) - 1,
                text_format(scratch, "%s [%s] %s", progress->label, bar, figures));
        progress->ui->progress_on_screen = true;
    } else {
        fprintf(stderr, "%s: %s\n", progress->label, figures);
    }
    progress->shown = now;
}

void progress_advance(struct progress *progress, uint64_t bytes)
{
    if (!progress)
        return;
    pthread_mutex_lock(&progress->ui->mutex);
    progress->done += bytes;
    double now = process_clock(), waited = now - progress->shown;
    if (!progress->ui->quiet && waited > 0.1 && (waited > 10 || ui_is_terminal(STDERR_FILENO)))
        show(progress, now);
    pthread_mutex_unlock(&progress->ui->mutex);
}

void progress_observe(void *progress, const void *data, size_t size)
{
    (void)data;
    progress_advance(progress, size);
}

void progress_finish(struct progress *progress, bool succeeded)
{
    SCRATCH_ARENA(scratch);
    double now = process_clock();
    pthread_mutex_lock(&progress->ui->mutex);
    ui_clear_progress(progress->ui);
    fflush(stdout);
    if (succeeded && !progress->ui->quiet && progress->done >= NOTICEABLE_BYTES)
        fprintf(stderr, "%s: %s in %.1f s, %s/s\n", progress->label,
                text_size(scratch, progress->done), now - progress->started,
                rate(scratch, progress, now));
    pthread_mutex_unlock(&progress->ui->mutex);
}
