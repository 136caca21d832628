/* plan.c - walks a tree of fields, and decides what column each becomes. */
#include "import/columns/plan.h"

#include "import/columns/bounds.h"

typedef struct {
    const PlanOptions *options;
    GArray *columns; /* of PlannedColumn */
} Planner;

static bool is_blob_struct(const Planner *planner, const Field *field, BlobStruct *layout)
{
    return blob_struct_match(field, layout) &&
           (layout->uri_is_name || !planner->options->keeps_members);
}

static bool holds_files(const Planner *planner, const Field *field)
{
    for (size_t i = 0; i < field->children->len; i++) {
        const Field *child = field_child(field, i);
        if (child->is_blob || child->is_files || is_blob_struct(planner, child, &(BlobStruct){}) ||
            holds_files(planner, child))
            return true;
    }
    return false;
}

static const Column *stored_column(const Planner *planner, const char *name)
{
    const Table *table = planner->options->table;
    return table ? table_column(table, name, NULL) : NULL;
}

/* Where a struct or its blobs are all null, its inferred type does not show that it holds any. */
static bool is_stored_apart(const Planner *planner, const Field *field, const char *name)
{
    const Table *table = planner->options->table;
    return table && (field->kind == FIELD_STRUCT || field_is_null(field)) &&
           table_has_struct(table, name) && !stored_column(planner, name);
}

static void add(Planner *planner, PlannedColumn planned, const char *name, ColumnType type)
{
    planned.column.name = g_strdup(name);
    planned.column.type = type;
    planned.column.class_names = g_strdup(planned.field->class_names);
    planned.column.has_files =
        planned.kind >= PLAN_BLOB || (planned.kind == PLAN_VALUE && planned.field->is_files);
    g_array_append_val(planner->columns, planned);
}

static ColumnType blob_type(const Field *field)
{
    if (field->list_depth > 0)
        return COLUMN_BLOB_LIST;
    return field_is_text(field) ? COLUMN_TEXT : COLUMN_BLOB;
}

static bool may_be_vector(const Planner *planner, const Field *field, const char *name)
{
    const Column *stored = stored_column(planner, name);
    return scalar_is_float(&field->type) && field->parent->kind == FIELD_LIST &&
           field->list_depth == 1 && field->parent->length <= MAX_VECTOR_WIDTH &&
           !field->is_files && !(stored && stored->type == COLUMN_TEXT);
}

static void add_ordinary(Planner *planner, const Field *field, const char *name)
{
    PlannedColumn planned = {.field = field};
    bool is_scalar = field->kind == FIELD_LEAF && field->list_depth == 0;
    ColumnType type = is_scalar ? scalar_column_type(&field->type) : COLUMN_TEXT;
    if (may_be_vector(planner, field, name)) {
        planned.kind = PLAN_FLOATS;
        planned.column.width = field->parent->length;
    }
    if (planned.column.width > 0)
        type = COLUMN_VECTOR;
    else if (planner->options->is_shard && !field->is_files &&
             (planned.kind == PLAN_FLOATS || field_is_null(field)))
        type = COLUMN_UNKNOWN;
    add(planner, planned, name, type);
}

static void add_members(Planner *planner, const Field *parent, const Field *except);

static void add_member(Planner *planner, const Field *member)
{
    const Field *field = field_content(member);
    g_autofree char *name = field_path(field);
    BlobStruct layout;
    if (field->is_blob) {
        add(planner, (PlannedColumn){.kind = PLAN_BLOB, .field = field}, name, blob_type(field));
    } else if (is_blob_struct(planner, field, &layout)) {
        if (layout.members[MEMBER_TYPE])
            layout.members[MEMBER_TYPE]->is_blob = false;
        add(planner, (PlannedColumn){{}, PLAN_BLOB_STRUCT, field, layout}, name, blob_type(field));
        if (layout.uri_is_name)
            add_members(planner, field, layout.members[MEMBER_DATA]);
    } else if (holds_files(planner, field) || is_stored_apart(planner, field, name)) {
        add_members(planner, field, NULL);
    } else {
        add_ordinary(planner, field, name);
    }
}

/* Stops once there are too many columns. */
static void add_members(Planner *planner, const Field *parent, const Field *except)
{
    for (size_t i = 0; i < parent->children->len && planner->columns->len <= MAX_COLUMNS; i++)
        if (field_child(parent, i) != except)
            add_member(planner, field_child(parent, i));
}

GArray *plan_columns(Field *root, const PlanOptions *options, GError **error)
{
    g_autoptr(GArray) columns = g_array_new(false, false, sizeof(PlannedColumn));
    g_array_set_clear_func(columns, column_clear);
    add_members(&(Planner){options, columns}, root, options->left_out);
    if (columns->len <= MAX_COLUMNS)
        return g_steal_pointer(&columns);
    fail(error, ERROR_UNSUPPORTED, "more than %d columns", MAX_COLUMNS);
    return NULL;
}
