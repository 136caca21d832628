/* arrow_rows.h - turns an Arrow stream into rows. This is the one place where Arrow values become
 * blobs; docs/library.md lists the shapes. Threads: one at a time.
 *
 * A top-level integer column `_rowid` gives the rows' own ids, and is no column. */
#pragma once

#include "base/arrow.h"
#include "store/store.h"
#include "write/row.h"

typedef struct ArrowRows ArrowRows;

typedef struct {
    Store *store;         /* pins the objects that values refer to, a batch at a time */
    const char *referrer; /* as for store_resolve() */
    bool has_ext;         /* the table has been given one, so no object is read to learn it */
    const Table *table;   /* whose columns settle what the stream's types leave open; may be NULL */
    bool is_part;         /* later streams may add columns, so an empty one need not guess a type */
} ArrowSource;

/* Borrows `stream` and what `source` points to. It takes the first batch at once. */
ArrowRows *arrow_rows_new(struct ArrowArrayStream *stream, const ArrowSource *source,
                          GError **error);

void arrow_rows_free(ArrowRows *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ArrowRows, arrow_rows_free)

/* An array of Column, each with its name, type, width and has_files. */
const GArray *arrow_rows_columns(const ArrowRows *rows);

/* Valid until the next row. */
typedef struct {
    Row row;
    /* Those of all its values. One whose bytes the stream held has no object, and a `head` that
     * borrows them, however large: the caller stores it. It may put other descriptors in the place
     * of these, which are only lent. */
    BlobValue *blobs;
    size_t blob_count;
} ArrowRow;

/* `row` gets NULL after the last. */
bool arrow_rows_next(ArrowRows *rows, ArrowRow **row, GError **error);
