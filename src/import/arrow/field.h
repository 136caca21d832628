/* field.h - the fields of an Arrow schema, and their values in one batch. Scalars are given
 * Parquet's types, so that a value is spelt the same whichever way it comes.
 * Threads: one at a time. */
#pragma once

#include "base/arrow.h"
#include "import/parquet/schema_tree.h"
#include "write/row.h"

typedef enum {
    ARROW_SCALAR,
    ARROW_BINARY,
    ARROW_STRUCT,
    ARROW_LIST, /* one child, the element */
    ARROW_MAP,  /* one child: a struct of the key and the value */
} ArrowKind;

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

typedef struct ArrowField {
    char *name;
    ArrowKind kind;
    ArrowStorage storage;
    uint32_t width; /* the bytes of a value or an offset; the elements of a fixed list */
    Type type;
    int64_t multiplier, divisor; /* bring a time to a unit that Parquet has; 0: none */
    GPtrArray *children;
    struct ArrowField *index; /* where the values are a dictionary */
    const struct ArrowArray *array;
} ArrowField;

ArrowField *arrow_field_new(const struct ArrowSchema *schema, GError **error);

void arrow_field_free(ArrowField *field);

/* Borrows `array` until the next. */
bool arrow_field_bind(ArrowField *field, const struct ArrowArray *array, GError **error);

static inline ArrowField *arrow_child(const ArrowField *field, size_t index)
{
    return field->children->pdata[index];
}

static inline bool arrow_is_text(const ArrowField *field)
{
    return field->type.logical == LOGICAL_TEXT;
}

/* The position of a value, which the calls below take, or -1 for null. `index` is a row's number,
 * a struct's position or one of a list's elements. A negative one gives null. */
int64_t arrow_locate(const ArrowField *field, int64_t index);

/* Binary counts as text here. Text borrows from the batch or from `buffer`, which is overwritten,
 * and is not needed for plain text and numbers. */
Value arrow_scalar(const ArrowField *field, int64_t position, GString *buffer);

typedef struct {
    int64_t first, count;
} ArrowElements;

ArrowElements arrow_elements(const ArrowField *list, int64_t position);

/* Converts a list of floats. False if it has a null, or not `width` elements. `out` may be NULL. */
bool arrow_floats(const ArrowField *list, int64_t position, uint32_t width, float *out);
