/* user_sql.h - prepares the SQL that users write, with errors that say what does exist.
 * The caller finalizes the statements. */
#pragma once

#include "catalog/catalog.h"

/* As sqlite3_prepare_v2() on catalog_db(): `*statement` is NULL where `sql` holds none. */
bool user_sql_prepare(Catalog *catalog, const char *sql, sqlite3_stmt **statement,
                      const char **tail, GError **error);

/* Takes only a single query that gives the same rows for the same tables. Appends the ids
 * (int64_t) of those that it reads to `tables`, which may be NULL. */
sqlite3_stmt *user_sql_prepare_pure(Catalog *catalog, const char *sql, GArray *tables,
                                    GError **error);
