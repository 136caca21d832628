/* arrow_rows.c - takes the batches of an Arrow stream, and hands them to a row builder. */
#include "import/arrow/arrow_rows.h"

#include "import/arrow/arrow_cursor.h"
#include "import/arrow/arrow_schema.h"

struct ArrowRows {
    struct ArrowArrayStream *stream;
    Field *root;
    RowBuilder *builder;
    const GArray *columns;
    Cursor *id; /* of `_rowid`; may be NULL */
    GString *id_text;

    struct ArrowArray batch;
    int64_t next; /* in the batch */
    bool has_ended;
    BuiltRow row;
};

static void release_batch(ArrowRows *rows)
{
    if (rows->batch.release)
        rows->batch.release(&rows->batch);
    rows->batch = (struct ArrowArray){};
    rows->next = 0;
}

void arrow_rows_free(ArrowRows *rows)
{
    cursor_free(rows->id);
    g_string_free(rows->id_text, true);
    g_clear_pointer(&rows->builder, row_builder_free);
    g_clear_pointer(&rows->root, field_free);
    release_batch(rows);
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
    if (rows->has_ended)
        return true;
    if (!arrow_schema_bind(rows->root, &rows->batch, error))
        return false;
    row_builder_start(rows->builder, NULL, (uint64_t)rows->batch.length);
    if (rows->id)
        arrow_cursors.start(rows->id, NULL);
    return true;
}

static bool read_schema(ArrowRows *rows, GError **error)
{
    struct ArrowSchema schema;
    int code = rows->stream->get_schema(rows->stream, &schema);
    if (code != 0)
        return fail_stream(rows->stream, code, error);
    rows->root = arrow_schema_read(&schema, error);
    schema.release(&schema);
    return rows->root && (rows->root->kind == FIELD_STRUCT ||
                          fail(error, ERROR_USAGE, "the Arrow stream has one array, not rows"));
}

static const Field *find_id(const Field *root)
{
    for (guint i = 0; i < root->children->len; i++) {
        const Field *field = field_child(root, i);
        ArrowStorage storage = ((const ArrowField *)field)->values.storage;
        if (g_str_equal(field->name, "_rowid") &&
            (storage == STORED_SIGNED || storage == STORED_UNSIGNED))
            return field;
    }
    return NULL;
}

ArrowRows *arrow_rows_new(struct ArrowArrayStream *stream, const RowOptions *options,
                          GError **error)
{
    g_autoptr(ArrowRows) rows = g_new(ArrowRows, 1);
    *rows = (ArrowRows){.stream = stream, .id_text = g_string_new(NULL)};
    if (!read_schema(rows, error))
        return NULL;
    g_assert(rows->root);

    RowOptions without_id = *options;
    without_id.plan.left_out = find_id(rows->root);
    if (without_id.plan.left_out)
        rows->id = cursor_new(&arrow_cursors, without_id.plan.left_out, NULL);
    rows->builder = row_builder_new(rows->root, &arrow_cursors, &without_id, error);
    if (!rows->builder || !next_batch(rows, error))
        return NULL;
    rows->columns = row_builder_columns(rows->builder);
    return g_steal_pointer(&rows);
}

const GArray *arrow_rows_columns(const ArrowRows *rows)
{
    return rows->columns;
}

bool arrow_rows_next(ArrowRows *rows, BuiltRow **row, GError **error)
{
    *row = NULL;
    if (rows->next == rows->batch.length && !next_batch(rows, error))
        return false;
    if (rows->has_ended)
        return true;
    if (!row_builder_next(rows->builder, &rows->row, error))
        return false;

    Value id = rows->id ? arrow_cursors.read_scalar(rows->id, rows->id_text) : (Value){};
    rows->row.row.has_id = id.type == VALUE_INTEGER;
    rows->row.row.id = id.integer;
    rows->next++;
    *row = &rows->row;
    return true;
}
