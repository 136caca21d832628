/* scan_job.h - the unit of indexing: one shard, or a run of loose files. Any thread scans it into a
 * part and perhaps a pack, and the writing thread then replays the part into the table. */
#pragma once

#include "import/part/copier.h"
#include "import/part/preview.h"
#include "import/scan/path_columns.h"
#include "ops/index/diff.h"
#include "write/pack.h"

#include <stdatomic.h>

/* What all the batches of a job share. */
typedef struct {
    const Indexer *indexer;
    const char *catalog, *table;
    const char *directory; /* the catalog's, which must have room for the rows anyway */
    const char *pack_directory;
    PathColumns *paths; /* only for the writing thread */
    WorkingSet set;
    uint64_t copy_window;
    atomic_bool stop;
} ScanContext;

typedef struct {
    const Pending *objects; /* all of one source */
    size_t count;
    uint64_t bytes;

    Preview preview; /* whoever runs the scan ends it */

    /* Set by the scan. */
    char *key;
    Spool *part;
    Pack *pack;     /* may be NULL */
    bool resumable; /* the part is kept under `key` */
} ScanJob;

/* The batch that starts with the first of `count` objects. */
ScanJob scan_job_starting_at(const Pending *objects, size_t count);

void scan_job_clear(ScanJob *batch);

CopierOptions scan_job_copier_options(const ScanContext *context, const char *stage);

bool scan_job_run(ScanJob *batch, const ScanContext *context, GError **error);

typedef struct {
    const ScanContext *context;
    TableWriter *table;
    Copier *copier;     /* for --copy, of the rows that meet --where */
    GHashTable *notes;  /* a set of strings: what the user has been told */
    GHashTable *absent; /* another: the columns that --blob names and some object lacks */
} Replay;

/* May start while the scan is still under way, and may fail before that has ended. */
bool scan_job_replay(ScanJob *batch, const Replay *replay, GError **error);
