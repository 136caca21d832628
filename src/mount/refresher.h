/* refresher.h - runs `rowfs refresh` now and then, so that the mount itself writes no rows. */
#pragma once

#include <stdint.h>

typedef struct Refresher Refresher;

/* The time is counted from the end of one run to the start of the next. */
Refresher *refresher_start(char *const *arguments, int64_t every);

/* Ends a run that is under way, which then changes nothing. */
void refresher_stop(Refresher *refresher);
