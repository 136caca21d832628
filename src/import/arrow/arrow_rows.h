/* arrow_rows.h - turns an Arrow stream into rows. Threads: one at a time.
 *
 * A top-level integer column `_rowid` gives the rows' own ids, and is no column. */
#pragma once

#include "base/arrow.h"
#include "import/columns/row_builder.h"

typedef struct ArrowRows ArrowRows;

/* Borrows `stream` and what `options` points to. It takes the first batch at once. */
ArrowRows *arrow_rows_new(struct ArrowArrayStream *stream, const RowOptions *options,
                          GError **error);

void arrow_rows_free(ArrowRows *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ArrowRows, arrow_rows_free)

/* An array of Column, each with its name, type, width and has_files. */
const GArray *arrow_rows_columns(const ArrowRows *rows);

/* `row` is good until the next call, and gets NULL after the last. A blob whose bytes the stream
 * held has no object, and a `head` that borrows them however large they are: the caller stores it.
 */
bool arrow_rows_next(ArrowRows *rows, BuiltRow **row, GError **error);
