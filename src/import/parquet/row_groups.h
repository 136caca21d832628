/* row_groups.h - which columns a schema gives a table, and the rows that row groups give them.
 *
 * A field is one column, unless it is or holds a struct with blobs in it: then each of the struct's
 * members is, under a dotted name. Threads: one at a time. */
#pragma once

#include "import/parquet/branch.h"

typedef struct Columns Columns;

/* Marks in the schema the fields that --blob names, so call it before any chunk is decoded. */
Columns *columns_new(Scan *scan, Schema *schema, GError **error);

void columns_free(Columns *columns);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Columns, columns_free)

/* Declares the columns, if that is not yet done. The file's first rows, in `group`, tell which
 * lists are vectors; it is NULL if there are none. */
void columns_declare(Columns *columns, const RowGroup *group);

bool columns_put_rows(Columns *columns, const RowGroup *group, GError **error);
