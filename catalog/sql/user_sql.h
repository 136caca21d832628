/* user_sql.h - prepares the SQL that users write, with errors that say what does exist.
 * The caller finalizes the statements. */
#pragma once

#include "catalog/sql/fetch_rewrite.h"

/* As sqlite3_prepare_v2() on a connection that shows the catalog's tables. */
bool user_sql_prepare(Catalog *catalog, sqlite3 *db, const char *sql, sqlite3_stmt **statement,
                      const char **tail, GError **error);

/* `width` gets 0 unless the result comes straight from a column of vectors. */
bool user_sql_vector_width(Catalog *catalog, sqlite3_stmt *statement, int index, uint32_t *width,
                           GError **error);

/* Among the tables that a query reads: one that is only named as it runs. */
#define ANY_TABLE 0

/* Takes only a single query that gives the same rows for the same tables. Appends the ids
 * (int64_t) of those that it reads to `tables`, which may be NULL. */
sqlite3_stmt *user_sql_prepare_pure(Catalog *catalog, const char *sql, const FetchOptions *options,
                                    GArray *tables, GError **error);
