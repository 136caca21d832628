/* arrow_schema.h - reads an Arrow schema into a tree of fields, and ties each to its array in a
 * batch. Threads: one at a time. */
#pragma once

#include "base/arrow.h"
#include "import/columns/field.h"

/* How a value, or a list's elements, are found. */
typedef enum {
    STORED_NOWHERE,
    STORED_AS_BITS,
    STORED_SIGNED,
    STORED_UNSIGNED,
    STORED_FIXED,
    STORED_BY_OFFSETS,
    STORED_BY_VIEWS,
} ArrowStorage;

typedef struct {
    ArrowStorage storage;
    uint32_t width; /* the bytes of a value or an offset; the elements of a fixed list */
    const struct ArrowArray *array;
} ArrowLayout;

typedef struct {
    Field field;
    ArrowLayout values;
    ArrowLayout indices;         /* of a dictionary; else STORED_NOWHERE */
    int64_t multiplier, divisor; /* they bring a time to a unit that a Type has; 0: none */
} ArrowField;

/* Returns the root. Each Field of the tree is the start of an ArrowField. */
Field *arrow_schema_read(const struct ArrowSchema *schema, GError **error);

/* Borrows `array` until the next call. */
bool arrow_schema_bind(Field *field, const struct ArrowArray *array, GError **error);
