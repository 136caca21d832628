#include "import/arrow/arrow_rows.h"

#include "base/error.h"
#include "import/arrow/blob_column.h"
#include "import/parquet/bounds.h"
#include "import/parquet/logical.h"
#include "import/scan/ext_hints.h"

#include <inttypes.h>

/* How many rows' objects are looked up side by side. */
#define RUN_ROWS 8192

/* What makes the values of one column. */
typedef struct {
    FieldPath trail;
    BlobColumn *blobs; /* NULL in an ordinary column */
    GString *text;
} Maker;

struct ArrowRows {
    struct ArrowArrayStream *stream;
    ArrowSource source;
    ArrowField *root;
    const ArrowField *id; /* `_rowid`; may be NULL */
    GArray *columns, *makers;
    ExtHints *hints;

    struct ArrowArray batch;
    bool has_ended;
    int64_t next, run_end; /* in the batch */
    uint64_t number;       /* of the next row in the stream */

    Value *values;
    GArray *blobs; /* of BlobValue */
    ArrowRow row;
};

static void maker_clear(void *data)
{
    Maker *maker = data;
    field_path_clear(&maker->trail);
    g_clear_pointer(&maker->blobs, blob_column_free);
    g_string_free(maker->text, true);
}

static void release_batch(ArrowRows *rows)
{
    if (rows->batch.release)
        rows->batch.release(&rows->batch);
    rows->batch = (struct ArrowArray){};
    rows->next = rows->run_end = 0;
}

void arrow_rows_free(ArrowRows *rows)
{
    g_array_unref(rows->makers);
    g_array_unref(rows->columns);
    g_array_unref(rows->blobs);
    ext_hints_free(rows->hints);
    g_clear_pointer(&rows->root, arrow_field_free);
    release_batch(rows);
    g_free(rows->values);
    g_free(rows);
}

static bool fail_stream(struct ArrowArrayStream *stream, int code, GError **error)
{
    const char *cause = stream->get_last_error(stream);
    return fail(error, ERROR_FAILED, "the Arrow stream failed: %s",
                cause ? cause : g_strerror(code));
}

/* Moves on to a batch that has rows, or to the end. */
static bool next_batch(ArrowRows *rows, GError **error)
{
    while (!rows->has_ended && rows->next == rows->batch.length) {
        release_batch(rows);
        struct ArrowArray batch;
        int code = rows->stream->get_next(rows->stream, &batch);
        if (code != 0)
            return fail_stream(rows->stream, code, error);
        rows->has_ended = !batch.release;
        if (!rows->has_ended)
            rows->batch = batch;
    }
    return rows->has_ended || arrow_field_bind(rows->root, &rows->batch, error);
}

static bool holds_blobs(const ArrowField *field)
{
    if (field->kind == ARROW_MAP)
        return holds_blobs(arrow_child(arrow_child(field, 0), 1));
    bool holds = blob_shape_of(field, &(BlobShape){});
    for (guint i = 0; !holds && i < field->children->len; i++)
        holds = holds_blobs(arrow_child(field, i));
    return holds;
}

static const Column *table_has(const ArrowRows *rows, const char *name)
{
    return rows->source.table ? table_column(rows->source.table, name, NULL) : NULL;
}

/* Where a struct or its blobs are all null, its inferred type does not show that it holds any. */
static bool table_has_members(const ArrowRows *rows, const char *name)
{
    const Table *table = rows->source.table;
    return table && table_has_struct(table, name) && !table_has(rows, name);
}

static bool may_be_vector(const FieldPath *trail)
{
    const ArrowField *list = field_path_end(trail);
    return !trail->repeats && list->kind == ARROW_LIST && !arrow_child(list, 0)->index &&
           logical_is_float(&arrow_child(list, 0)->type);
}

/* As in Parquet, a list of floats is a vector if all those of the first batch are alike. */
static uint32_t vector_width(const ArrowRows *rows, const FieldPath *trail, const char *name)
{
    const ArrowField *list = field_path_end(trail);
    const Column *stored = table_has(rows, name);
    if (!may_be_vector(trail) || (stored && stored->type == COLUMN_TEXT))
        return 0;
    int64_t width = list->storage == STORED_FIXED ? list->width : 0;
    for (int64_t row = 0; list->storage != STORED_FIXED && row < rows->batch.length; row++) {
        int64_t position = field_path_locate(trail, row);
        if (position >= 0 && width == 0)
            width = MIN(arrow_elements(list, position).count, INT32_MAX);
        if (position >= 0 && (width == 0 || !arrow_floats(list, position, (uint32_t)width, NULL)))
            return 0;
    }
    return width <= MAX_VECTOR_WIDTH ? (uint32_t)width : 0;
}

static void add_column(ArrowRows *rows, const GPtrArray *way, const char *name,
                       const BlobShape *shape)
{
    Maker maker = {field_path_new(way), .text = g_string_new(NULL)};
    Column column = {.name = g_strdup(name), .type = COLUMN_TEXT, .has_files = shape != NULL};
    const ArrowField *field = field_path_end(&maker.trail);
    if (shape) {
        maker.blobs = blob_column_new(shape, &rows->source);
        column.type = maker.trail.repeats ? COLUMN_BLOB_LIST : COLUMN_BLOB;
    } else if (field->kind == ARROW_SCALAR && !maker.trail.repeats) {
        column.type = logical_column_type(&field->type);
    } else if ((column.width = vector_width(rows, &maker.trail, name)) > 0) {
        column.type = COLUMN_VECTOR;
    } else if (rows->source.is_part && rows->has_ended && may_be_vector(&maker.trail)) {
        maker_clear(&maker);
        g_free(column.name);
        return;
    }
    bool is_plain_text = arrow_is_text(field) && !maker.trail.repeats;
    ext_hints_add_column(rows->hints, is_plain_text ? name : "", column.type);
    g_array_append_val(rows->columns, column);
    g_array_append_val(rows->makers, maker);
}

/* A field that holds blobs is taken apart: each member of a struct becomes columns of its own. */
static void add_columns(ArrowRows *rows, GPtrArray *way, const ArrowField *field, const char *name)
{
    g_ptr_array_add(way, (void *)field);
    guint depth = way->len;
    BlobShape shape;
    bool is_blob = blob_shape_of(field, &shape);
    bool has_values = field->kind == ARROW_SCALAR && field->type.logical != LOGICAL_NULL;
    bool is_apart = holds_blobs(field) || (!has_values && table_has_members(rows, name));
    if (is_blob || !is_apart)
        add_column(rows, way, name, is_blob ? &shape : NULL);

    if (field->kind == ARROW_STRUCT && (is_blob ? shape.uri_is_name : is_apart)) {
        for (guint i = 0; i < field->children->len; i++) {
            g_autofree char *dotted = g_strconcat(name, ".", arrow_child(field, i)->name, NULL);
            if (!is_blob || arrow_child(field, i) != shape.data)
                add_columns(rows, way, arrow_child(field, i), dotted);
        }
    } else if (field->kind >= ARROW_LIST && is_apart) {
        const ArrowField *child = arrow_child(field, 0);
        if (field->kind == ARROW_MAP)
            g_ptr_array_add(way, (void *)child);
        add_columns(rows, way, field->kind == ARROW_MAP ? arrow_child(child, 1) : child, name);
    }
    g_ptr_array_set_size(way, (int)depth - 1);
}

static bool plan_columns(ArrowRows *rows, GError **error)
{
    g_autoptr(GPtrArray) way = g_ptr_array_new();
    g_ptr_array_add(way, rows->root);
    for (guint i = 0; i < rows->root->children->len; i++) {
        const ArrowField *field = arrow_child(rows->root, i);
        if (g_str_equal(field->name, "_rowid") &&
            (field->storage == STORED_SIGNED || field->storage == STORED_UNSIGNED))
            rows->id = field;
        else
            add_columns(rows, way, field, field->name);
    }
    rows->values = g_new0(Value, rows->columns->len);
    return rows->columns->len <= MAX_COLUMNS ||
           fail(error, ERROR_UNSUPPORTED, "more than %d columns", MAX_COLUMNS);
}

static bool read_schema(ArrowRows *rows, GError **error)
{
    struct ArrowSchema schema;
    int code = rows->stream->get_schema(rows->stream, &schema);
    if (code != 0)
        return fail_stream(rows->stream, code, error);
    rows->root = arrow_field_new(&schema, error);
    schema.release(&schema);
    return rows->root && (rows->root->kind == ARROW_STRUCT ||
                          fail(error, ERROR_USAGE, "the Arrow stream has one array, not rows"));
}

ArrowRows *arrow_rows_new(struct ArrowArrayStream *stream, const ArrowSource *source,
                          GError **error)
{
    g_autoptr(ArrowRows) rows = g_new(ArrowRows, 1);
    *rows = (ArrowRows){
        .stream = stream,
        .source = *source,
        .columns = g_array_new(false, false, sizeof(Column)),
        .makers = g_array_new(false, false, sizeof(Maker)),
        .hints = ext_hints_new(),
        .blobs = g_array_new(false, false, sizeof(BlobValue)),
    };
    g_array_set_clear_func(rows->columns, column_clear);
    g_array_set_clear_func(rows->makers, maker_clear);
    return read_schema(rows, error) && next_batch(rows, error) && plan_columns(rows, error)
               ? g_steal_pointer(&rows)
               : NULL;
}

const GArray *arrow_rows_columns(const ArrowRows *rows)
{
    return rows->columns;
}

static Maker *maker_at(const ArrowRows *rows, guint index)
{
    return &g_array_index(rows->makers, Maker, index);
}

static bool blame(const ArrowRows *rows, guint index, uint64_t number, GError **error)
{
    g_prefix_error(error, "column %s, row %" PRIu64 ": ",
                   g_array_index(rows->columns, Column, index).name, number);
    return false;
}

/* Blobs are gathered before their rows are made, so this looks ahead at the values that it needs.
 */
static const char *hinted_ext(ArrowRows *rows, int64_t row)
{
    for (guint i = 0; i < rows->makers->len; i++) {
        const FieldPath *trail = &maker_at(rows, i)->trail;
        if (ext_hints_need(rows->hints, i))
            rows->values[i] =
                arrow_scalar(field_path_end(trail), field_path_locate(trail, row), NULL);
    }
    return ext_hints_read(rows->hints, rows->values, rows->makers->len);
}

static bool gather_run(ArrowRows *rows, guint index, GError **error)
{
    const Maker *maker = maker_at(rows, index);
    blob_column_begin(maker->blobs);
    uint64_t number = rows->number;
    for (int64_t row = rows->next; row < rows->run_end; row++, number++)
        if (!blob_column_gather(maker->blobs, &maker->trail, row, number,
                                maker->trail.repeats ? NULL : hinted_ext(rows, row), error))
            return blame(rows, index, number, error);
    if (blob_column_resolve(maker->blobs, error))
        return true;
    g_prefix_error(error, "column %s, ", g_array_index(rows->columns, Column, index).name);
    return false;
}

static bool next_run(ArrowRows *rows, GError **error)
{
    if (!next_batch(rows, error))
        return false;
    rows->run_end = MIN(rows->next + RUN_ROWS, rows->batch.length);
    for (guint i = 0; i < rows->makers->len; i++)
        if (maker_at(rows, i)->blobs && !gather_run(rows, i, error))
            return false;
    return true;
}

static bool make_value(ArrowRows *rows, guint index, Value *value, GError **error)
{
    Maker *maker = maker_at(rows, index);
    if (maker->blobs) {
        *value = value_blobs(NULL, blob_column_take(maker->blobs, rows->number, rows->blobs));
        return true;
    }
    const ArrowField *field = field_path_end(&maker->trail);
    int64_t position = field_path_locate(&maker->trail, rows->next);
    if (position < 0 || (field->kind == ARROW_SCALAR && !maker->trail.repeats)) {
        *value = arrow_scalar(field, position, maker->text);
        return true;
    }
    uint32_t width = g_array_index(rows->columns, Column, index).width;
    GString *vector = g_string_set_size(maker->text, width * sizeof(float));
    *value = (Value){.type = VALUE_BYTES, .bytes = vector->str, .size = vector->len};
    return (width > 0 && arrow_floats(field, position, width, (float *)vector->str)) ||
           field_path_json(&maker->trail, rows->next, maker->text, value, error);
}

bool arrow_rows_next(ArrowRows *rows, ArrowRow **row, GError **error)
{
    *row = NULL;
    if (rows->next == rows->run_end && !next_run(rows, error))
        return false;
    if (rows->has_ended)
        return true;

    g_array_set_size(rows->blobs, 0);
    for (guint i = 0; i < rows->makers->len; i++)
        if (!make_value(rows, i, &rows->values[i], error))
            return blame(rows, i, rows->number, error);
    BlobValue *blobs = (BlobValue *)rows->blobs->data;
    for (size_t i = 0, taken = 0; i < rows->makers->len; taken += rows->values[i++].blob_count)
        if (rows->values[i].blob_count > 0)
            rows->values[i].blobs = blobs + taken;

    Value id = {};
    if (rows->id)
        id = arrow_scalar(rows->id, arrow_locate(rows->id, arrow_locate(rows->root, rows->next)),
                          NULL);
    rows->row = (ArrowRow){
        {rows->values, rows->makers->len, .has_id = id.type == VALUE_INTEGER, .id = id.integer},
        blobs,
        rows->blobs->len,
    };
    rows->next++;
    rows->number++;
    *row = &rows->row;
    return true;
}
