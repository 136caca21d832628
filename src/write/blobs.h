/* blobs.h - writes the blobs of a table's rows, one row at a time, and names their files.
 * Threads: one at a time. */
#pragma once

#include "catalog/db/draft.h"
#include "write/columns.h"
#include "write/objects.h"
#include "write/row.h"

typedef struct BlobWriter BlobWriter;

/* Borrows the first three. `last` is how many blobs the table has ever had. */
BlobWriter *blob_writer_new(Draft *draft, ObjectWriter *objects, ColumnSet *columns, int64_t last);
void blob_writer_free(BlobWriter *blobs);

/* Where the row `exists`, a blob that is put as it was keeps its id, and the others are removed. */
bool blob_writer_begin_row(BlobWriter *blobs, int64_t row, bool exists, GError **error);

typedef struct {
    int64_t id;
    uint64_t length;
} StoredBlob;

/* Stores the value's one blob, or if it has none, a file that holds the value itself. The main
 * column must come first. */
bool blob_writer_put(BlobWriter *blobs, TableColumn *column, const Value *value, StoredBlob *stored,
                     GError **error);

/* Stores the blobs of a list, and sets `json` to their handles by key. */
bool blob_writer_put_list(BlobWriter *blobs, TableColumn *column, const Value *value, GString *json,
                          GError **error);

bool blob_writer_end_row(BlobWriter *blobs, GError **error);

/* Removes all that a row has. */
bool blob_writer_remove_row(BlobWriter *blobs, int64_t row, GError **error);

/* Until then, queries may not see the new blobs. */
bool blob_writer_flush(BlobWriter *blobs, GError **error);

typedef struct {
    int64_t last;
    uint64_t without_ext, renamed; /* of the new ones */
} BlobCounts;

BlobCounts blob_writer_counts(const BlobWriter *blobs);

/* For a catalog that is rolled back to when these were the counts. */
void blob_writer_return_to(BlobWriter *blobs, BlobCounts counts);
