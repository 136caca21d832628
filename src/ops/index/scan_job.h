/* scan_job.h - scans objects side by side into stored parts. No catalog is open meanwhile.
 * A job is one shard, or a run of loose files, and gives one part.
 * Threads: one at a time; it starts and ends its own. When one job fails, reader_stop() ends the
 * reads of the others, and the Reader is then spent. */
#pragma once

#include "import/part/copier.h"
#include "import/part/part_store.h"
#include "ops/index/diff.h"

typedef struct {
    const Pending *objects; /* all of one source */
    size_t count;
    uint64_t bytes;
    StoredPart part;

    /* With --copy and --where, only the writer can tell which rows are wanted. See replay.h. */
    GByteArray *wanted; /* a bit for each row of the part; NULL while none is wanted */
    Pack *copies;       /* of the values of those rows; may be NULL */
} ScanJob;

/* An array of ScanJob, for an array of Pending that it borrows. */
GPtrArray *scan_jobs_new(const GArray *pending);

/* What the jobs of one run share. */
typedef struct {
    const Indexer *indexer;
    PartStore *store;
    const char *export_directory; /* if set, parts go there and not into the store */

    /* Called on any thread once the first job is done, if many minutes of reading may follow. Its
     * failure ends the run. May be NULL. */
    bool (*check_first)(ScanJob *job, void *data, GError **error);
    void *data;

    /* Set by scan_jobs_run(). */
    unsigned threads;
    CopierOptions copying; /* all but its stage */
    atomic_bool stop;
    GError *error; /* whoever turns `stop` on sets it */
    const ScanJob *first;
} ScanRun;

/* Gives each job its part: one that was kept or exported if there is one, else a new one. */
bool scan_jobs_run(const GPtrArray *jobs, ScanRun *run, GError **error);
