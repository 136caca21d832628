/* fetch_functions.h - the functions that fetch_rewrite.h puts into a statement, but for the one
 * that fetches, which is in sql/access.c. Threads: as the Catalog. */
#pragma once

#include "catalog/sql/fetch_rewrite.h"

void fetch_functions_register(Catalog *catalog, sqlite3 *db);

/* The value's text if it is one handle. Any other value is made the function's result, a list with
 * its handles as they are stored, and then this gives NULL. */
const char *fetch_take_handle(sqlite3_context *context, sqlite3_value *value);
