/* functions.h - the SQL functions that fetch nothing: those that describe a blob, vector_distance()
 * and table_changes(). They are pure, so folders and conditions may use them.
 *
 * A new pure function is registered in functions_register(), and one that fetches or has effects in
 * sql/access.c. It gets the bytes of any blob, unless fetch_call.c says that a handle serves. */
#pragma once

#include "catalog/db/catalog.h"

/* `catalog` answers for them, and must outlive their use on `db`. */
void functions_register(Catalog *catalog, sqlite3 *db);

typedef enum {
    FUNCTIONS_OF_MANY_ROWS, /* aggregates and window functions */
    FUNCTIONS_PURE,         /* those, and the others that are deterministic */
} FunctionKind;

/* The set of their names, SQLite's own among them. */
GHashTable *functions_list(Catalog *catalog, FunctionKind kind, GError **error);

/* For running users' queries, in which each table is a view of its rows as of the connection's
 * commit, and the functions of functions.h exist. */
sqlite3 *catalog_db(Catalog *catalog);
