/* progress_bar.h - a job's Progress on standard error, if that is a terminal and the work takes a
 * while. Threads: it draws from one of its own, and any may ask for the eraser. */
#pragma once

#include "base/progress.h"

#include <glib.h>

typedef struct ProgressBar ProgressBar;

/* It shows until it is freed, and borrows `label`. */
ProgressBar *progress_bar_new(const char *label);
Progress *progress_bar_progress(ProgressBar *bar);
void progress_bar_free(ProgressBar *bar);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProgressBar, progress_bar_free)

/* What must precede a line on standard error, so that it replaces a bar that is showing. */
const char *progress_bar_eraser(void);
