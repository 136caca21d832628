/* stored_row.h - reads a live row back in the form in which rows are put, so that it can be put
 * again with some values changed. Threads: one at a time. */
#pragma once

#include "write/columns.h"
#include "write/row.h"

typedef struct {
    int64_t id;
    int64_t first_input; /* the input that read its object's first version; else 0 */
    int64_t identity;    /* a hash of its path or its source's key; else its position */
} RowMarks;

/* All of it lasts until the next read. */
typedef struct {
    int64_t version; /* 0: there is no such row */
    int64_t first_input, identity;
    Value *values; /* by the columns' places */
} StoredRow;

/* Borrows `columns`. */
StoredRow *stored_row_new(ColumnSet *columns);
void stored_row_free(StoredRow *row);

/* The table's rows and blobs must have been flushed. */
bool stored_row_read(StoredRow *row, int64_t id, GError **error);
