/* value_column.h - the values of a column that has no blobs: scalars, vectors or JSON text.
 * Threads: one at a time. */
#pragma once

#include "import/columns/plan.h"

typedef struct ValueColumn ValueColumn;

/* Borrows `planned`. */
ValueColumn *value_column_new(const PlannedColumn *planned, const CursorMethods *methods);

void value_column_free(ValueColumn *column);

void value_column_start(ValueColumn *column, const void *batch);

/* For PLAN_FLOATS: the width of the vectors if all the lists of a batch have one length and no null
 * element, and else 0. The column must be started again afterwards. */
uint32_t value_column_measure(ValueColumn *column, const void *batch, uint64_t row_count);

/* The next row's value, which is good until the next call. */
bool value_column_read(ValueColumn *column, Value *value, GError **error);
