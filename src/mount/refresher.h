/* refresher.h - runs `rowfs refresh`, so that the mount itself writes no rows: now and then if it
 * is asked to, and at once when the owner of a lake table has cleaned away a file that was read.
 * Threads: it has one of its own; any thread may report. */
#pragma once

#include "mount/filesystem.h"

/* `arguments` are those of `rowfs`, and may be followed by a table's name. `every` is counted from
 * the end of one run to the start of the next; 0 is never. The mount must have a watcher. */
Refresher *refresher_new(Filesystem *fs, char *const *arguments, int64_t every);

/* Says that a blob's object is gone or changed. `done` is called when the blob's name leads to its
 * new place, or else as soon as it is clear that it will not shortly. */
void refresher_report(Refresher *refresher, int64_t blob, Done done);

/* Ends a run that is under way, which then changes nothing. Later reports are done at once. */
void refresher_stop(Refresher *refresher);

void refresher_free(Refresher *refresher);
