/* replay.h - writes the rows of scanned parts into a table. It reads nothing but the parts.
 *
 * With --copy and --where, that takes two rounds. The first only finds out which rows are wanted,
 * and is not committed. Their values are then copied with no lock held, for the second.
 * Threads: one at a time. */
#pragma once

#include "import/scan/path_columns.h"
#include "ops/index/scan_job.h"
#include "write/writer.h"

typedef struct {
    TableWriter *table;
    PathColumns *paths;
    Progress *progress; /* may be NULL */
    GHashTable *notes;  /* a set of strings: what the user has been told */
    GHashTable *absent; /* another: the columns that --blob names and some object lacks */
    bool is_trial;      /* it ends after one row, and wants no copies */
    bool lacks_copies;  /* a row was wanted whose values had not been copied */
} Replay;

/* The job's source must have been recorded in the table. */
bool replay_job(Replay *replay, ScanJob *job, GError **error);

/* Copies the values of the rows that replaying the jobs of a finished run has found wanted. */
bool replay_copy_wanted(const GPtrArray *jobs, ScanRun *run, GError **error);
