#include "common/ui/progress_bar.h"

#include "common/system/process.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { BAR_WIDTH = 20, NOTICEABLE_BYTES = 8 << 20, SECONDS_BETWEEN_LINES = 10 };
static const double seconds_between_bars = 0.1;

static const char *rate(struct arena *arena, const struct progress *progress, double now)
{
    double seconds = now - progress->started + 1e-6;
    return text_size(arena, (uint64_t)((double)progress->done / seconds));
}

static void show(struct ui *ui, const struct progress *progress, double now)
{
    SCRATCH_ARENA(scratch);
    uint64_t done = progress->done;
    done = done < progress->total ? done : progress->total;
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
        ui->progress_on_screen = true;
    } else {
        fprintf(stderr, "%s: %s\n", progress->label, figures);
    }
    ui->progress_shown_at = now;
}

void progress_bar_update(struct ui *ui, const struct progress *progress)
{
    double now = process_clock();
    double last =
        ui->progress_shown_at > progress->started ? ui->progress_shown_at : progress->started;
    if (!ui->quiet && now - last > seconds_between_bars &&
        (now - last > SECONDS_BETWEEN_LINES || ui_is_terminal(STDERR_FILENO)))
        show(ui, progress, now);
}

void progress_bar_sum_up(struct ui *ui, const struct progress *progress)
{
    SCRATCH_ARENA(scratch);
    double now = process_clock();
    progress_bar_clear(ui);
    fflush(stdout);
    if (!ui->quiet && progress->done >= NOTICEABLE_BYTES)
        fprintf(stderr, "%s: %s in %.1f s, %s/s\n", progress->label,
                text_size(scratch, progress->done), now - progress->started,
                rate(scratch, progress, now));
}

void progress_bar_clear(struct ui *ui)
{
    if (ui->progress_on_screen)
        fputs("\r\033[K", stderr);
    ui->progress_on_screen = false;
}
