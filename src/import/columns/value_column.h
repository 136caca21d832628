/* value_column.h - the values of a column that has no blobs: scalars, vectors or JSON text.
 * Threads: one at a time. */
#pragma once

#include "import/columns/plan.h"

typedef struct ValueColumn ValueColumn;

/* Borrows `planned`. */
ValueColumn *value_column_new(PlannedColumn *planned, const CursorMethods *methods);

void value_column_free(ValueColumn *column);

void value_column_start(ValueColumn *column, const void *batch);

/* Gives a planned list of floats its type: a vector if all the lists of a batch have one length and
 * no null element, and JSON text if they differ. Call it before the batch is started. */
void value_column_infer_type(ValueColumn *column, const void *batch, uint64_t row_count);

/* The next row's value, which is good until the next call. */
bool value_column_read(ValueColumn *column, Value *value, GError **error);
