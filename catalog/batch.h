/* batch.h - inserts records many to a statement, where SQLite keeps its place at the end of the
 * table and its indexes instead of seeking it for each. Threads: one at a time. */
#pragma once

#include "catalog/query.h"

typedef struct Batch Batch;

/* `columns` is as "id, name". A record has a value for each, but for `added`: that gets the commit.
 */
Batch *batch_new(Catalog *catalog, const char *table, const char *columns);

/* Drops what was not flushed. */
void batch_free(Batch *batch);

/* Copies the values. Queries may not see the record until the next flush. */
bool batch_add(Batch *batch, const Arg *values, GError **error);

bool batch_flush(Batch *batch, GError **error);

/* Inserts one record at once, past any that wait. Its status says whether a constraint failed. */
Query batch_insert_now(Batch *batch, const Arg *values);
