/* cells.h - one row as it is stored: a value and a blob's id for each of the table's columns, and
 * the statements that test, compare and insert it. Threads: one at a time. */
#pragma once

#include "catalog/db/query.h"
#include "write/blobs.h"

typedef struct Cells Cells;

/* Borrows `columns`. */
Cells *cells_new(ColumnSet *columns);
void cells_free(Cells *cells);

/* Says what the rows hold from now on, and adds the columns that the table lacks. */
bool cells_declare(Cells *cells, const Column *declared, size_t count, GError **error);

/* Borrows the bytes. */
Arg arg_of_value(const Value *value);

/* Takes the ordinary values of a row, which must last until it is inserted or dropped. */
void cells_load(Cells *cells, const Row *row);

/* For a source's row that was just loaded: changes the columns' types where its values call for it.
 */
bool cells_fit_types(Cells *cells, GError **error);

typedef struct {
    int64_t version; /* 0: there is no such row */
    int64_t first_input, identity;
} StoredMarks;

/* Takes a live row as it is stored, with its blobs' ids. The values last until
 * `stored` is cleared, which the caller does in any case. */
bool cells_load_stored(Cells *cells, int64_t id, Query *stored, StoredMarks *marks, GError **error);

/* Then gives another value to a column that has no files. False if it had it. */
bool cells_replace(Cells *cells, const Query *stored, guint place, const Value *value);

/* By the column's index in the table. */
const Arg *cells_value(const Cells *cells, guint place);

/* Its id is 0 if the row has none. */
StoredBlob cells_first_blob(const Cells *cells);

/* Whether the row meets an SQL condition. */
bool cells_meet(Cells *cells, const char *where, int64_t id, const char *source, bool *met,
                GError **error);

/* After the last input. Fails if a condition has named a column that none of them had. */
bool cells_check_conditions(const Cells *cells, GError **error);

bool cells_put_blobs(Cells *cells, BlobWriter *blobs, GError **error);

/* Whether a stored version has the very same values and blobs. */
bool cells_equal(Cells *cells, int64_t version, bool *equal, GError **error);

/* For a table with a key, sets `*repeated` and inserts nothing where another live row has the
 * same. For any other `repeated` is NULL, and queries may not see the row until a flush. */
bool cells_insert(Cells *cells, int64_t id, int64_t first_input, int64_t identity, bool *repeated,
                  GError **error);

bool cells_flush(Cells *cells, GError **error);
