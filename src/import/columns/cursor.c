/* cursor.c - builds the tree of cursors that one column needs. */
#include "import/columns/cursor.h"

static Cursor *allocate(const CursorMethods *methods, const Field *field, size_t child_count)
{
    Cursor *cursor = g_malloc0(methods->size);
    *cursor = (Cursor){methods, field, g_new(Cursor *, child_count), child_count};
    return cursor;
}

static Cursor *build(const CursorMethods *methods, const Field *field, const Field *const *leaves)
{
    size_t count = leaves ? 0 : field->children->len;
    while (leaves && leaves[count])
        count++;
    Cursor *cursor = allocate(methods, field, count);
    for (size_t i = 0; i < count; i++)
        cursor->children[i] = build(methods, leaves ? leaves[i] : field_child(field, i), NULL);
    return cursor;
}

Cursor *cursor_new(const CursorMethods *methods, const Field *field, const Field *const *leaves)
{
    Cursor *cursor = build(methods, field, leaves);
    for (const Field *outer = field->parent; outer; outer = outer->parent) {
        if (outer->kind == FIELD_STRUCT)
            continue;
        Cursor *list = allocate(methods, outer, outer->children->len);
        if (outer->kind == FIELD_MAP)
            list->children[0] = build(methods, field_child(outer, 0), NULL);
        list->children[list->child_count - 1] = cursor;
        cursor = list;
    }
    return cursor;
}

void cursor_free(Cursor *cursor)
{
    if (!cursor)
        return;
    for (size_t i = 0; i < cursor->child_count; i++)
        cursor_free(cursor->children[i]);
    g_free(cursor->children);
    g_free(cursor);
}

bool cursor_end_row(const Cursor *cursor, uint64_t rows, GError **error)
{
    return !cursor->methods->is_after || cursor->methods->is_after(cursor, rows) ||
           fail(error, ERROR_INVALID, "its fields disagree on where the row ends");
}
