/* functions.h - the SQL functions that fetch nothing: those that describe a blob, vector_distance()
 * and table_changes(). They are pure, so folders and conditions may use them. */
#pragma once

#include "catalog/catalog.h"

/* `catalog` answers for them, and must outlive their use on `db`. */
void functions_register(Catalog *catalog, sqlite3 *db);

typedef enum {
    FUNCTIONS_OF_MANY_ROWS, /* aggregates and window functions */
    FUNCTIONS_PURE,         /* those, and the others that are deterministic */
} FunctionKind;

/* The set of their names, SQLite's own among them. */
GHashTable *functions_list(Catalog *catalog, FunctionKind kind, GError **error);

/* Fails the call of an SQL function. */
void function_fail(sqlite3_context *context, const char *function, const GError *error);

/* For a function that another connection calls: its lookups in `catalog` share one read transaction
 * until the statement ends. To start one takes more system calls than a lookup takes time. */
void function_keep_reading(sqlite3_context *context, Catalog *catalog);
