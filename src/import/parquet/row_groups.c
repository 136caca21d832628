#include "import/parquet/row_groups.h"

#include "import/parquet/blob_values.h"
#include "import/parquet/bounds.h"
#include "import/parquet/huggingface.h"
#include "import/parquet/logical.h"
#include "import/parquet/render.h"
#include "import/scan/ext_hints.h"

#include <inttypes.h>

/* A column, and what makes its values: blobs, or else a branch and its rendering. */
typedef struct {
    Column column;
    Blobs *blobs;
    Branch *branch;
    Render render;
} Output;

struct Columns {
    Scan *scan;
    GArray *outputs;  /* of Output */
    size_t last_blob; /* the index of the last blob column; SIZE_MAX if there is none */
    ExtHints *hints;
    bool is_declared;
    uint64_t rows; /* put so far */
};

static void output_clear(void *data)
{
    Output *output = data;
    g_free(output->column.name);
    g_clear_pointer(&output->blobs, blobs_free);
    if (output->branch) {
        branch_free(output->branch);
        render_clear(&output->render);
    }
}

void columns_free(Columns *columns)
{
    g_array_unref(columns->outputs);
    ext_hints_free(columns->hints);
    g_free(columns);
}

static Output *output_at(const Columns *columns, size_t index)
{
    return &g_array_index(columns->outputs, Output, index);
}

static bool is_text(const Field *field)
{
    return field->type.logical == LOGICAL_TEXT || field->type.logical == LOGICAL_JSON;
}

/* Marks the field that `path` names below a struct, in any case. A name may itself have dots. */
static bool mark_files(Field *parent, const char *path)
{
    bool found = false;
    for (size_t i = 0; i < parent->children->len; i++) {
        const Field *member = field_child(parent, i);
        Field *content = field_content(member);
        size_t length = strlen(member->name);
        if (g_ascii_strncasecmp(path, member->name, length) != 0)
            continue;
        if (path[length] == '\0') {
            content->is_files = found = true;
            content->is_blob |= is_text(content);
        } else if (path[length] == '.') {
            found |= mark_files(content, path + length + 1);
        }
    }
    return found;
}

static bool holds_files(const Field *field)
{
    for (size_t i = 0; i < field->children->len; i++) {
        const Field *child = field_child(field, i);
        if (child->is_blob || child->is_files || holds_files(child))
            return true;
    }
    return false;
}

static void add_blobs(Columns *columns, const Field *field)
{
    Output output = {
        .column = {.name = field_path(field), .type = COLUMN_BLOB, .has_files = true},
        .blobs = blobs_new(columns->scan, field),
    };
    if (field->repetition > 0)
        output.column.type = COLUMN_BLOB_LIST;
    else if (is_text(field))
        output.column.type = COLUMN_TEXT;
    g_array_append_val(columns->outputs, output);
}

static void add_ordinary(Columns *columns, const Field *field, char *name, bool names_classes)
{
    Output output = {.column = {.name = name, .type = COLUMN_TEXT},
                     .branch = branch_new(field, NULL)};
    if (output.branch->field->kind == FIELD_LEAF && !names_classes)
        output.column.type = logical_column_type(&field->type);
    output.column.has_files = field->is_files && !names_classes;
    render_init(&output.render, names_classes);
    g_array_append_val(columns->outputs, output);
}

static bool has_sibling(const Field *member, const char *suffix)
{
    g_autofree char *name = g_strconcat(member->name, suffix, NULL);
    for (size_t i = 0; i < member->parent->children->len; i++)
        if (g_ascii_strcasecmp(field_child(member->parent, i)->name, name) == 0)
            return true;
    return false;
}

static void add_members(Columns *columns, const Field *parent, const Field *except);

static void add_member(Columns *columns, const Field *member)
{
    const Field *field = field_content(member);
    const Field *bytes = NULL;
    const Field *path = NULL;
    if (field->is_blob) {
        add_blobs(columns, field);
    } else if (huggingface_is_file(field, &bytes, &path)) {
        add_blobs(columns, field);
        add_members(columns, field, bytes);
    } else if (holds_files(field)) {
        add_members(columns, field, NULL);
    } else {
        g_autofree char *name = field_path(field);
        add_ordinary(columns, field, g_strdup(name), false);
        if (field->class_names && !has_sibling(member, "_name"))
            add_ordinary(columns, field, g_strconcat(name, "_name", NULL), true);
    }
}

/* Stops once there are too many columns. */
static void add_members(Columns *columns, const Field *parent, const Field *except)
{
    for (size_t i = 0; i < parent->children->len && columns->outputs->len <= MAX_COLUMNS; i++)
        if (field_child(parent, i) != except)
            add_member(columns, field_child(parent, i));
}

static bool plan_columns(Columns *columns, Field *root, GError **error)
{
    for (GStrv name = scan_options(columns->scan)->blobs; name && *name; name++)
        if (!mark_files(root, *name))
            scan_lack_column(columns->scan, *name);

    add_members(columns, root, NULL);
    if (columns->outputs->len > MAX_COLUMNS)
        return fail(error, ERROR_UNSUPPORTED, "more than %d columns", MAX_COLUMNS);
    for (size_t i = 0; i < columns->outputs->len; i++) {
        const Column *column = &output_at(columns, i)->column;
        ext_hints_add_column(columns->hints, column->name, column->type);
        if (column->type == COLUMN_BLOB)
            columns->last_blob = i;
    }
    return true;
}

Columns *columns_new(Scan *scan, Schema *schema, GError **error)
{
    g_autoptr(Columns) columns = g_new0(Columns, 1);
    columns->scan = scan;
    columns->last_blob = SIZE_MAX;
    columns->hints = ext_hints_new();
    columns->outputs = g_array_new(false, false, sizeof(Output));
    g_array_set_clear_func(columns->outputs, output_clear);
    return plan_columns(columns, schema->root, error) ? g_steal_pointer(&columns) : NULL;
}

void columns_declare(Columns *columns, const RowGroup *group)
{
    for (size_t i = 0; i < columns->outputs->len && !columns->is_declared; i++) {
        Output *output = output_at(columns, i);
        if (output->branch && !output->column.has_files && render_may_be_vector(output->branch)) {
            if (!group)
                continue; /* a guess at its type could spoil the vectors of other files */
            branch_start(output->branch, group);
            output->column.width = render_vector_width(output->branch, group->row_count);
        }
        if (output->column.width > 0)
            output->column.type = COLUMN_VECTOR;
        scan_add_column(columns->scan, &output->column);
    }
    columns->is_declared = true;
}

/* Takes the value of the group's row number `row`. */
static bool take_value(Output *output, uint64_t row, Value *value, GError **error)
{
    uint32_t width = output->column.width;
    if (output->blobs) {
        if (!blobs_take(output->blobs, value, error))
            return false;
    } else if (width == 0 || !render_vector(&output->render, output->branch, width, value)) {
        if (!render_value(&output->render, output->branch, value, error))
            return false;
    }
    return branch_is_after(output->blobs ? blobs_branch(output->blobs) : output->branch, row + 1) ||
           fail(error, ERROR_INVALID, "its fields disagree on where the row ends");
}

/* A name in the row may be that of what the blob was made from, so it counts only where the blob's
 * own bytes do not tell. */
static bool put_row(Columns *columns, Value *values, GError **error)
{
    Row row = {.values = values, .count = columns->outputs->len};
    Value *value = columns->last_blob < row.count ? &values[columns->last_blob] : NULL;
    if (!value || value->blob_count == 0 || value->blobs->ext)
        return scan_put_row(columns->scan, &row, error);

    BlobValue blob = *value->blobs;
    blob.ext = ext_hints_read(columns->hints, values, row.count);
    value->blobs = &blob;
    bool is_put = scan_put_row(columns->scan, &row, error);
    value->blobs = NULL;
    return is_put;
}

bool columns_put_rows(Columns *columns, const RowGroup *group, GError **error)
{
    size_t count = columns->outputs->len;
    for (size_t i = 0; i < count; i++) {
        Output *output = output_at(columns, i);
        if (output->blobs)
            blobs_start(output->blobs, group);
        else
            branch_start(output->branch, group);
    }

    g_autofree Value *values = g_new(Value, count);
    for (uint64_t row = 0; row < group->row_count; row++, columns->rows++) {
        for (size_t i = 0; i < count; i++) {
            Output *output = output_at(columns, i);
            if (!take_value(output, row, &values[i], error)) {
                g_prefix_error(error, "column %s, row %" PRIu64 ": ", output->column.name,
                               columns->rows);
                return false;
            }
        }
        if (!put_row(columns, values, error))
            return false;
    }
    return true;
}
