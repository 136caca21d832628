/* branch.h - the part of a schema that makes one column of the table, with a cursor in each leaf.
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

typedef struct Branch {
    const Field *field;
    struct Branch *children;
    size_t child_count;
    Cursor cursor; /* of a leaf */
} Branch;

/* All of `field`, within the lists and maps that enclose it. If it is a struct, `members` may name
 * the only ones to take, in order, ending with NULL. */
Branch *branch_new(const Field *field, const Field *const *members);

void branch_free(Branch *branch);

/* Goes to the group's first row. */
void branch_start(Branch *branch, const RowGroup *group);

/* If the next value is null, passes over it. */
bool branch_take_null(Branch *branch);

/* Whether a list or map has an element `index`, once those before it are taken. If it has none at
 * all, passes over it. */
bool branch_has_element(Branch *branch, size_t index);

/* Whether each leaf has given exactly `rows` rows, as they do unless their levels disagree. */
bool branch_is_after(const Branch *branch, uint64_t rows);

/* The element of a list, or the value of a map. */
static inline Branch *branch_element(const Branch *branch)
{
    return &branch->children[branch->child_count - 1];
}
