/* logical.h - what a stored value means, as one of the values that a table holds. */
#pragma once

#include "import/parquet/schema_tree.h"
#include "write/row.h"

ColumnType logical_column_type(const Type *type);

/* Text borrows from `bytes` or from `buffer`, which is overwritten. */
Value logical_value(const Type *type, const uint8_t *bytes, size_t size, GString *buffer);

/* Whether a float32 holds each value of the type. */
bool logical_is_float(const Type *type);

/* Converts `count` values of such a type, which lie side by side. */
void logical_floats(const Type *type, const uint8_t *bytes, size_t count, float *out);
