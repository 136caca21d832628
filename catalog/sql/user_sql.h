/* user_sql.h - prepares the SQL that users write, with errors that say what does exist.
 * The caller finalizes the statements. */
#pragma once

#include "catalog/db/table.h"

/* As sqlite3_prepare_v2() on a connection that shows the catalog's tables. */
bool user_sql_prepare(Catalog *catalog, sqlite3 *db, const char *sql, sqlite3_stmt **statement,
                      const char **tail, GError **error);

/* What a column of a query's rows is. One that is straight from a table is known by its type, so
 * that text there stays text whatever it looks like. */
typedef struct {
    bool is_computed; /* it is a blob where it gives a handle */
    ColumnType type;
    uint32_t width;
} Output;

bool user_sql_output(Catalog *catalog, sqlite3_stmt *statement, int index, Output *output,
                     GError **error);

/* Among the tables that a query reads: one that is only named as it runs. */
#define ANY_TABLE 0

/* Takes only a single query that gives the same rows for the same tables. Appends the ids
 * (int64_t) of those that it reads to `tables`, which may be NULL. */
sqlite3_stmt *user_sql_prepare_pure(Catalog *catalog, const char *sql, GArray *tables,
                                    GError **error);
