/* blob_column.h - the blobs of one column in a run of rows. They are gathered first, so that all
 * the objects that they refer to are looked up side by side. Threads: one at a time. */
#pragma once

#include "import/arrow/arrow_rows.h"
#include "import/arrow/blob_shape.h"
#include "import/arrow/field_path.h"

typedef struct BlobColumn BlobColumn;

BlobColumn *blob_column_new(const BlobShape *shape, const ArrowSource *source);
void blob_column_free(BlobColumn *column);

/* Forgets the run before. */
void blob_column_begin(BlobColumn *column);

/* `number` counts the stream's rows. `ext` is what the row's other columns suggest, or NULL. */
bool blob_column_gather(BlobColumn *column, const FieldPath *trail, int64_t row, uint64_t number,
                        const char *ext, GError **error);

bool blob_column_resolve(BlobColumn *column, GError **error);

/* Appends those of the next row to an array of BlobValue, and says how many they were. */
size_t blob_column_take(BlobColumn *column, uint64_t number, GArray *blobs);
