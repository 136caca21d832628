/* bulk_insert.h - inserts records many to a statement, where SQLite keeps its place at the end of
 * the table and its indexes instead of seeking it for each. Threads: one at a time. */
#pragma once

#include "catalog/db/query.h"

typedef struct BulkInsert BulkInsert;

/* `columns` is as "id, name". A record has a value for each, but for `added`: that gets the commit.
 */
BulkInsert *bulk_insert_new(Catalog *catalog, const char *table, const char *columns);

/* Drops what was not flushed. */
void bulk_insert_free(BulkInsert *batch);

/* Copies the values. Queries may not see the record until the next flush. */
bool bulk_insert_add(BulkInsert *batch, const Arg *values, GError **error);

bool bulk_insert_flush(BulkInsert *batch, GError **error);

/* Inserts one record at once, past any that wait. Its status says whether a constraint failed. */
Query bulk_insert_now(BulkInsert *batch, const Arg *values);
