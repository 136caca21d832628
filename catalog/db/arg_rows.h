/* arg_rows.h - lets a statement select from values in memory, which is faster than to bind them,
 * and takes one short statement for any number of rows. Threads: as the Catalog. */
#pragma once

#include "catalog/db/query.h"

typedef struct {
    const Arg *values; /* row after row */
    guint width, count;
} ArgRows;

/* The name of a table function with `width` columns, from c0 on. It lasts as the connection does.
 */
const char *arg_rows_function(Catalog *catalog, guint width);

/* Gives that function its one argument. Nothing is copied, so bind again before each run. */
void arg_rows_bind(sqlite3_stmt *statement, int index, ArgRows *rows);
