/* shape.h - the part of a schema that makes one column of the table, with a cursor in each leaf.
 * Walking it follows the leaves' levels through the nulls, lists and structs of one row. */
#pragma once

#include "import/parquet/pages.h"

/* A row group whose chunks are decoded. */
typedef struct {
    Scratch *scratch;
    const uint8_t *bytes;     /* the scratch file's */
    const ChunkSlots *chunks; /* by leaf */
    uint64_t row_count;
} RowGroup;

typedef struct Shape {
    const Field *field;
    struct Shape *children;
    size_t child_count;
    Cursor cursor; /* of a leaf */
} Shape;

/* All of `field`, within the lists and maps that enclose it. If it is a struct, `members` may name
 * the only ones to take, in order, ending with NULL. */
Shape *shape_new(const Field *field, const Field *const *members);

void shape_free(Shape *shape);

/* Goes to the group's first row. */
void shape_start(Shape *shape, const RowGroup *group);

/* If the next value is null, passes over it. */
bool shape_take_null(Shape *shape);

/* Whether a list or map has an element `index`, once those before it are taken. If it has none at
 * all, passes over it. */
bool shape_has_element(Shape *shape, size_t index);

/* Whether each leaf has given exactly `rows` rows, as they do unless their levels disagree. */
bool shape_is_after(const Shape *shape, uint64_t rows);

/* The element of a list, or the value of a map. */
static inline Shape *shape_element(const Shape *shape)
{
    return &shape->children[shape->child_count - 1];
}
