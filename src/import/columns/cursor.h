/* cursor.h - reads the values of one field in a batch of rows, in order. Cursors form a tree like
 * that of the fields. A format implements CursorMethods, and that is all that src/import/columns
 * knows of how it stores values. Threads: one at a time. */
#pragma once

#include "import/columns/field.h"

typedef struct Cursor Cursor;

/* Each value of a struct, list or map is entered once, and then all its children are read. */
typedef struct {
    size_t size; /* of the format's own struct, which starts with a Cursor */

    /* Goes to the first row of a batch. It is called for the top of a tree. */
    void (*start)(Cursor *cursor, const void *batch);

    /* Moves to the next struct, list or map. If that is null, passes over it and returns false. */
    bool (*enter)(Cursor *cursor);

    /* Whether a list or map has an element `index`. Those before it must have been read. */
    bool (*has_element)(Cursor *list, size_t index);

    /* Reads a leaf that is no blob. Text borrows from the batch or from `buffer`. */
    Value (*read_scalar)(Cursor *leaf, GString *buffer);

    /* Reads a blob leaf. Unless it is null, `blob` is filled in and is the result's one blob. The
     * caller owns the descriptor's `head` and `detail`, and borrows its object. */
    Value (*read_blob)(Cursor *leaf, BlobValue *blob);

    /* Reads a list of 1 to MAX_VECTOR_WIDTH floats, none of them null, and returns its length. It
     * appends them to `floats`, unless that is NULL. For any other value it stays and returns 0. */
    uint32_t (*read_floats)(Cursor *list, GString *floats);

    /* Whether every leaf has given exactly `rows` rows. NULL if they cannot disagree. */
    bool (*is_after)(const Cursor *cursor, uint64_t rows);
} CursorMethods;

struct Cursor {
    const CursorMethods *methods;
    const Field *field;
    Cursor **children;
    size_t child_count;
};

/* Makes a cursor for all of `field`, and returns the one of the outermost list or map around it.
 * The structs on the way get none: where one is null, so is its member. For a struct, `leaves` may
 * name the only ones to read, ending with NULL. */
Cursor *cursor_new(const CursorMethods *methods, const Field *field, const Field *const *leaves);

void cursor_free(Cursor *cursor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cursor, cursor_free)

/* The element of a list, or the value of a map. */
static inline Cursor *cursor_element(const Cursor *list)
{
    return list->children[list->child_count - 1];
}

/* Call it once `rows` rows of the batch are read. It fails if the batch is malformed. */
bool cursor_end_row(const Cursor *cursor, uint64_t rows, GError **error);
