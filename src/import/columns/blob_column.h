/* blob_column.h - the values of a column of blobs, or of lists of blobs. Where they refer to other
 * objects it reads thousands of rows ahead, so that those are looked up side by side.
 * Threads: one at a time. */
#pragma once

#include "import/columns/plan.h"
#include "import/scan/references.h"

typedef struct BlobColumn BlobColumn;

/* Borrows `plan`, an array of PlannedColumn in which this is the one at `index`. The others may
 * give its blobs their extension. */
BlobColumn *blob_column_new(const GArray *plan, size_t index, const CursorMethods *methods,
                            const ResolverOptions *resolving);

void blob_column_free(BlobColumn *column);

void blob_column_start(BlobColumn *column, const void *batch, uint64_t row_count);

/* Appends the next row's blobs to an array of BlobValue, and lends them until the next call.
 * `value` gets their count, but no pointer to them. An error starts with the number of the row. */
bool blob_column_read(BlobColumn *column, GArray *blobs, Value *value, GError **error);
