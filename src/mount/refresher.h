/* refresher.h - runs `rowfs refresh` as a child process, so that the mount itself writes no rows.
 * It does so periodically if asked, and at once when a read finds a lake table's file deleted.
 * Threads: it has one of its own; any thread may report. */
#pragma once

#include "mount/filesystem.h"

/* `arguments` are passed to `rowfs`, perhaps with a table's name after them. `every` is the pause
 * between periodic runs, or 0 for none. The mount must have a watcher. */
Refresher *refresher_new(Filesystem *fs, char *const *arguments, int64_t every);

/* Reports that a blob's object is gone or changed. `done` is called once a refresh has made the
 * file readable again, or as soon as it is clear that none will do so shortly. */
void refresher_report(Refresher *refresher, int64_t blob, Done done);

/* Kills a running refresh, which then changes nothing. Later reports complete at once. */
void refresher_stop(Refresher *refresher);

void refresher_free(Refresher *refresher);
