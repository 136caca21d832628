/* unveil.h - makes a user's SQL see a blob's bytes where SQLite would take its handle for text.
 *
 * SQLite's operators cannot be overridden, and its functions cannot tell a handle from text that
 * looks like one. So a column with files is put in a call wherever the statement looks into it:
 * `hex(image)` runs as `hex(rowfs_bytes(image))`. Columns are known here by name alone, and so the
 * calls pass on whatever is no handle. Threads: as the Catalog. */
#pragma once

#include "catalog/db/catalog.h"

#define UNVEIL_FETCHING "rowfs_bytes"
#define UNVEIL_REFUSING "rowfs_unfetched" /* for queries that may not fetch */
#define UNVEIL_SIZING "rowfs_zeros"       /* as many as the blob has bytes, for length() */

/* Sets `unveiled` to the first statement of `sql` with `function` called, or to NULL if it needs no
 * change. `tail` gets what follows that statement. */
bool unveil(Catalog *catalog, const char *sql, const char *function, char **unveiled,
            const char **tail, GError **error);

/* A result's name as the user wrote it. */
char *unveil_column_name(sqlite3_stmt *statement, int column);

/* For those functions. False, with the value given back as the result, unless it is a handle. */
bool unveil_has_handle(Catalog *catalog, sqlite3_context *context, sqlite3_value *value);

/* Registers all but UNVEIL_FETCHING. */
void unveil_register(Catalog *catalog, sqlite3 *db);
