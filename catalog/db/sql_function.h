/* sql_function.h - helpers for those who implement an SQL function. Threads: as the Catalog. */
#pragma once

#include "catalog/db/catalog.h"

/* Fails the call of an SQL function. */
void function_fail(sqlite3_context *context, const char *function, const GError *error);

/* For a function that another connection calls: its lookups in `catalog` share one read transaction
 * until the statement ends. To start one takes more system calls than a lookup takes time. */
void function_keep_reading(sqlite3_context *context, Catalog *catalog);
