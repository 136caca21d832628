/* value_column.c - reads scalars and vectors, and writes other nested values as JSON. */
#include "import/columns/value_column.h"

#include "base/json.h"
#include "import/columns/bounds.h"

struct ValueColumn {
    PlannedColumn *planned;
    Cursor *cursor;
    uint64_t rows;   /* read from this batch */
    GString *text;   /* the row's JSON or vector */
    GString *buffer; /* one scalar's text */
};

ValueColumn *value_column_new(PlannedColumn *planned, const CursorMethods *methods)
{
    ValueColumn *column = g_new(ValueColumn, 1);
    *column = (ValueColumn){planned, cursor_new(methods, planned->field, NULL),
                            .text = g_string_new(NULL), .buffer = g_string_new(NULL)};
    return column;
}

void value_column_free(ValueColumn *column)
{
    cursor_free(column->cursor);
    g_string_free(column->text, true);
    g_string_free(column->buffer, true);
    g_free(column);
}

void value_column_start(ValueColumn *column, const void *batch)
{
    column->cursor->methods->start(column->cursor, batch);
    column->rows = 0;
}

void value_column_infer_type(ValueColumn *column, const void *batch, uint64_t row_count)
{
    Column *declared = &column->planned->column;
    Cursor *list = column->cursor;
    if (column->planned->kind != PLAN_FLOATS || declared->type == COLUMN_VECTOR)
        return;
    value_column_start(column, batch);
    for (uint64_t row = 0; row < row_count; row++) {
        uint32_t width = list->methods->read_floats(list, NULL);
        if (width == 0 && !list->methods->enter(list))
            continue;
        bool is_alike = width > 0 && (declared->width == 0 || declared->width == width);
        declared->type = is_alike ? COLUMN_VECTOR : COLUMN_TEXT;
        declared->width = is_alike ? width : 0;
        if (!is_alike)
            return;
    }
}

static void append_scalar(ValueColumn *column, Cursor *leaf)
{
    Value value = leaf->methods->read_scalar(leaf, column->buffer);
    scalar_append_json(column->text, &leaf->field->type, &value);
}

/* The key of a JSON object must be a string, whatever the type of the map's key. */
static void append_key(ValueColumn *column, Cursor *leaf)
{
    GString *json = column->text;
    size_t start = json->len;
    append_scalar(column, leaf);
    if (json->str[start] != '"')
        g_string_append_c(g_string_insert_c(json, (gssize)start, '"'), '"');
}

/* Appends a struct, list or map that has been entered. It stops once the text is too long. */
static void append_nested(ValueColumn *column, Cursor *cursor)
{
    GString *json = column->text;
    FieldKind kind = cursor->field->kind;
    g_string_append_c(json, kind == FIELD_LIST ? '[' : '{');
    for (size_t i = 0; json->len <= MAX_VALUE_SIZE; i++) {
        if (kind == FIELD_STRUCT ? i == cursor->child_count
                                 : !cursor->methods->has_element(cursor, i))
            break;
        Cursor *child = kind == FIELD_STRUCT ? cursor->children[i] : cursor_element(cursor);
        if (i > 0)
            g_string_append_c(json, ',');
        if (kind == FIELD_STRUCT)
            append_json_string(json, child->field->name, strlen(child->field->name));
        if (kind == FIELD_MAP)
            append_key(column, cursor->children[0]);
        if (kind != FIELD_LIST)
            g_string_append_c(json, ':');

        if (child->field->kind == FIELD_LEAF)
            append_scalar(column, child);
        else if (child->methods->enter(child))
            append_nested(column, child);
        else
            g_string_append(json, "null");
    }
    g_string_append_c(json, kind == FIELD_LIST ? ']' : '}');
}

static bool read_json(ValueColumn *column, Value *value, GError **error)
{
    GString *json = g_string_truncate(column->text, 0);
    *value = (Value){};
    if (!column->cursor->methods->enter(column->cursor))
        return true;
    append_nested(column, column->cursor);
    *value = value_text(json->str, json->len);
    return json->len <= MAX_VALUE_SIZE ||
           fail(error, ERROR_UNSUPPORTED, "its JSON passes the limit of %d MiB",
                (int)(MAX_VALUE_SIZE / MIB));
}

/* A vector of another width is given too. The table's writer settles what becomes of it. */
static bool read_vector(ValueColumn *column, Value *value)
{
    Cursor *list = column->cursor;
    GString *floats = g_string_truncate(column->text, 0);
    if (column->planned->kind != PLAN_FLOATS || column->planned->column.type == COLUMN_TEXT ||
        list->methods->read_floats(list, floats) == 0)
        return false;
    *value = (Value){.type = VALUE_BYTES, .bytes = floats->str, .size = floats->len};
    return true;
}

bool value_column_read(ValueColumn *column, Value *value, GError **error)
{
    if (column->cursor->field->kind == FIELD_LEAF)
        *value = column->cursor->methods->read_scalar(column->cursor, column->buffer);
    else if (!read_vector(column, value) && !read_json(column, value, error))
        return false;
    return cursor_end_row(column->cursor, ++column->rows, error);
}
