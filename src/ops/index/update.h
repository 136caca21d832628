/* update.h - indexes sources into tables, and keeps those up to date. Adding and refreshing are one
 * diff between the objects that a table has read and those that are there now.
 *
 * Listing, scanning, copying and uploading take no lock. The catalog's write lock is held only
 * while the scanned parts are written. If another writer has meanwhile changed what the diff rests
 * on, it all starts again, and the parts that were kept spare most of the reading.
 * Each call makes one commit or, if nothing changed or anything failed, none.
 * Threads: one at a time. After a failure the Indexer's Reader may be spent. */
#pragma once

#include "ops/index/table_update.h"

/* `blames_sources` says of a failure that another catalog would fare no better. It may be NULL. */
bool update_catalog(const Indexer *indexer, const UpdateRequest *request, WriteSummary *summary,
                    bool *blames_sources, GError **error);
