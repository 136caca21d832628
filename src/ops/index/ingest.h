/* ingest.h - reads objects side by side, and writes their rows in source order.
 * Threads: one at a time; it starts and ends its own. */
#pragma once

#include "ops/index/scan_job.h"

/* What the batches of one commit leave behind. */
typedef struct {
    GPtrArray *packs;     /* of Pack: finished, but still staged */
    GPtrArray *kept_keys; /* of char *: see resume.h */
    GHashTable *notes;    /* a set of strings: what the user has been told */
    bool scan_failed;
} Harvest;

/* Reads `pending`, one or more Pending whose sources are recorded, into `table`. The caller fills
 * in `context` up to its `paths`. */
bool ingest(ScanContext *context, const GArray *pending, Writer *writer, TableWriter *table,
            Harvest *harvest, GError **error);
