#include "import/parquet/branch.h"

static Branch make(const Field *field, size_t child_count)
{
    return (Branch){field, g_new(Branch, child_count), child_count};
}

static Branch make_whole(const Field *field)
{
    Branch branch = make(field, field->children->len);
    for (size_t i = 0; i < branch.child_count; i++)
        branch.children[i] = make_whole(field_child(field, i));
    return branch;
}

static Branch make_partial(const Field *field, const Field *const *members)
{
    size_t count = 0;
    while (members[count])
        count++;
    Branch branch = make(field, count);
    for (size_t i = 0; i < count; i++)
        branch.children[i] = make_whole(members[i]);
    return branch;
}

Branch *branch_new(const Field *field, const Field *const *members)
{
    Branch branch = members ? make_partial(field, members) : make_whole(field);

    /* The structs on the way need no branch: where one is null, so is its member. */
    for (const Field *outer = field->parent; outer; outer = outer->parent) {
        if (outer->kind == FIELD_STRUCT)
            continue;
        Branch list = make(outer, outer->children->len);
        if (outer->kind == FIELD_MAP)
            list.children[0] = make_whole(field_child(outer, 0));
        *branch_element(&list) = branch;
        branch = list;
    }
    return g_memdup2(&branch, sizeof branch);
}

static void free_children(Branch *branch)
{
    for (size_t i = 0; i < branch->child_count; i++)
        free_children(&branch->children[i]);
    g_free(branch->children);
}

void branch_free(Branch *branch)
{
    free_children(branch);
    g_free(branch);
}

void branch_start(Branch *branch, const RowGroup *group)
{
    for (size_t i = 0; i < branch->child_count; i++)
        branch_start(&branch->children[i], group);
    if (branch->child_count > 0)
        return;
    const ChunkSlots *chunk = &group->chunks[branch->field->index];
    branch->cursor = (Cursor){
        .scratch = group->scratch,
        .base = group->bytes,
        .next = group->bytes + chunk->start,
        .end = group->bytes + chunk->end,
        .leaf = branch->field,
    };
}

/* Any leaf tells the levels of what encloses it. */
static Levels peek(const Branch *branch)
{
    while (branch->child_count > 0)
        branch = branch->children;
    return cursor_peek(&branch->cursor);
}

/* A null or an empty list is one slot in each leaf below it. */
static void pass_over(Branch *branch)
{
    for (size_t i = 0; i < branch->child_count; i++)
        pass_over(&branch->children[i]);
    if (branch->child_count == 0)
        cursor_take(&branch->cursor);
}

bool branch_take_null(Branch *branch)
{
    if (peek(branch).definition >= branch->field->definition)
        return false;
    pass_over(branch);
    return true;
}

bool branch_has_element(Branch *branch, size_t index)
{
    Levels levels = peek(branch);
    if (index > 0)
        return levels.repetition == branch->field->repetition;
    if (levels.definition > branch->field->definition)
        return true;
    pass_over(branch);
    return false;
}

bool branch_is_after(const Branch *branch, uint64_t rows)
{
    if (branch->child_count == 0)
        return branch->cursor.rows == rows && cursor_peek(&branch->cursor).repetition == 0;
    for (size_t i = 0; i < branch->child_count; i++)
        if (!branch_is_after(&branch->children[i], rows))
            return false;
    return true;
}
