/* Shows progress events: as a bar on a terminal, and elsewhere as a plain line now and then. The
 * caller holds ui->mutex. */
#pragma once
#include "common/system/progress.h"
#include "common/ui/ui.h"

void progress_bar_update(struct ui *ui, const struct progress *progress);
/* One line of totals, if the step was long enough to be noticed. */
void progress_bar_sum_up(struct ui *ui, const struct progress *progress);
void progress_bar_clear(struct ui *ui);
