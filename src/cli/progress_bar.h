/* progress_bar.h - draws a slow job's progress on standard error, if that is a terminal.
 * Threads: it draws from a thread of its own; any thread may call progress_bar_eraser(). */
#pragma once

#include "base/progress.h"

#include <glib.h>

typedef struct ProgressBar ProgressBar;

/* The bar shows until it is freed. It borrows `label`. */
ProgressBar *progress_bar_new(const char *label);
Progress *progress_bar_progress(ProgressBar *bar);
void progress_bar_free(ProgressBar *bar);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProgressBar, progress_bar_free)

/* What must precede a line on standard error, so that it replaces a bar that is showing. */
const char *progress_bar_eraser(void);
