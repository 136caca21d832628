/* echo.h - spares a row the values that only repeat where its blob lies.
 *
 * A manifest's `uri`, `offset` and `length` would take a third of its catalog. Where a column of
 * such a name agrees with the row's main blob, a bit in the row's `echoes` says so, and the value
 * is not stored: but for a URI, how many bytes from the end of the object's it is. */
#pragma once

#include "catalog/db/descriptor.h"
#include "catalog/db/query.h"
#include "catalog/db/table.h"

/* The bits are stored in catalogs. */
typedef enum {
    ECHO_NONE = 0,
    ECHO_URI = 1,
    ECHO_OFFSET = 2,
    ECHO_LENGTH = 4,
} Echo;

Echo echo_of(const Column *column);

/* If `value` echoes the descriptor, replaces it by what is to be stored, and returns true. */
bool echo_shorten(Catalog *catalog, Echo echo, const Descriptor *descriptor, Arg *value);

/* Appends the SQL for the value of any column, in a query of rowfs_rows_T. */
void echo_append_value(GString *sql, const Column *column, int64_t main_column);
