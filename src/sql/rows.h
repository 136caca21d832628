/* rows.h - the rows of a user's query as Values, with something readable in place of each handle.
 * Threads: as the catalog. */
#pragma once

#include "sql/access.h"

typedef enum {
    SHOW_DESCRIPTOR,
    SHOW_HANDLE, /* as other programs see it */
    SHOW_CONTENT,
    SHOW_LISTS, /* the content too, but a list is a Value with blobs and not JSON */
} BlobDisplay;

typedef struct Rows Rows;

/* Takes `statement`, and borrows `access`. */
Rows *rows_new(sqlite3_stmt *statement, Access *access, BlobDisplay display, GError **error);

void rows_free(Rows *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rows, rows_free)

/* Ends the query and drops its parameters, so that it can be bound and run again. */
void rows_rewind(Rows *rows);
sqlite3_stmt *rows_statement(Rows *rows);

size_t rows_column_count(const Rows *rows);
const char *const *rows_columns(const Rows *rows);

/* 0 unless the column comes straight from one of vectors. */
uint32_t rows_vector_width(const Rows *rows, size_t column);

/* `row` gets the next row's values, which last until the next call, or NULL after the last. */
bool rows_next(Rows *rows, const Value **row, GError **error);
