#include "import/parquet/shape.h"

static Shape make(const Field *field, size_t child_count)
{
    return (Shape){field, g_new(Shape, child_count), child_count};
}

static Shape make_whole(const Field *field)
{
    Shape shape = make(field, field->children->len);
    for (size_t i = 0; i < shape.child_count; i++)
        shape.children[i] = make_whole(field_child(field, i));
    return shape;
}

static Shape make_partial(const Field *field, const Field *const *members)
{
    size_t count = 0;
    while (members[count])
        count++;
    Shape shape = make(field, count);
    for (size_t i = 0; i < count; i++)
        shape.children[i] = make_whole(members[i]);
    return shape;
}

Shape *shape_new(const Field *field, const Field *const *members)
{
    Shape shape = members ? make_partial(field, members) : make_whole(field);

    /* The structs on the way need no shape: where one is null, so is its member. */
    for (const Field *outer = field->parent; outer; outer = outer->parent) {
        if (outer->kind == FIELD_STRUCT)
            continue;
        Shape list = make(outer, outer->children->len);
        if (outer->kind == FIELD_MAP)
            list.children[0] = make_whole(field_child(outer, 0));
        *shape_element(&list) = shape;
        shape = list;
    }
    return g_memdup2(&shape, sizeof shape);
}

static void free_children(Shape *shape)
{
    for (size_t i = 0; i < shape->child_count; i++)
        free_children(&shape->children[i]);
    g_free(shape->children);
}

void shape_free(Shape *shape)
{
    free_children(shape);
    g_free(shape);
}

void shape_start(Shape *shape, const RowGroup *group)
{
    for (size_t i = 0; i < shape->child_count; i++)
        shape_start(&shape->children[i], group);
    if (shape->child_count > 0)
        return;
    const ChunkSlots *chunk = &group->chunks[shape->field->index];
    shape->cursor = (Cursor){
        .scratch = group->scratch,
        .base = group->bytes,
        .next = group->bytes + chunk->start,
        .end = group->bytes + chunk->end,
        .leaf = shape->field,
    };
}

/* Any leaf tells the levels of what encloses it. */
static Levels peek(const Shape *shape)
{
    while (shape->child_count > 0)
        shape = shape->children;
    return cursor_peek(&shape->cursor);
}

/* A null or an empty list is one slot in each leaf below it. */
static void pass_over(Shape *shape)
{
    for (size_t i = 0; i < shape->child_count; i++)
        pass_over(&shape->children[i]);
    if (shape->child_count == 0)
        cursor_take(&shape->cursor);
}

bool shape_take_null(Shape *shape)
{
    if (peek(shape).definition >= shape->field->definition)
        return false;
    pass_over(shape);
    return true;
}

bool shape_has_element(Shape *shape, size_t index)
{
    Levels levels = peek(shape);
    if (index > 0)
        return levels.repetition == shape->field->repetition;
    if (levels.definition > shape->field->definition)
        return true;
    pass_over(shape);
    return false;
}

bool shape_is_after(const Shape *shape, uint64_t rows)
{
    if (shape->child_count == 0)
        return shape->cursor.rows == rows && cursor_peek(&shape->cursor).repetition == 0;
    for (size_t i = 0; i < shape->child_count; i++)
        if (!shape_is_after(&shape->children[i], rows))
            return false;
    return true;
}
