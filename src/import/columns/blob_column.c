/* blob_column.c - collects the blobs of a run of rows, resolves their references, and hands them
 * out row by row. */
#include "import/columns/blob_column.h"

#include "base/number.h"
#include "import/columns/bounds.h"
#include "import/scan/ext.h"
#include "import/scan/ext_hints.h"

#include <inttypes.h>

/* A run of rows ends once it has this many blobs. */
#define RUN_BLOBS 8192

struct BlobColumn {
    const PlannedColumn *planned;
    Cursor *cursor;
    Resolver *resolver;
    GString *key;    /* where the cursor is in the row's lists and maps */
    GString *buffer; /* one scalar's text */

    /* The columns that tell an extension. They are read with cursors that keep pace with this. */
    ExtHints *hints;
    GPtrArray *hint_cursors; /* by the column's index; NULL for one that is no hint */
    Value *hint_values;

    /* These count rows from the first of all batches. */
    uint64_t batch_start, batch_end, run_end, next_row;

    /* These are of the run. */
    GArray *blobs; /* of Reference, whose `line` is the row */
    guint row_start, handed_out;
    bool has_references;
    Value text; /* what a text column keeps in its row; such a run has just one */
    GStringChunk *strings;
    const char *last_uri; /* among `strings`, since neighbouring rows often name one object */
};

/* The object is only borrowed. */
static void reference_clear(void *data)
{
    Descriptor *descriptor = &((Reference *)data)->blob.descriptor;
    descriptor->object = NULL;
    descriptor_clear(descriptor);
}

/* Hints count only in a table with one blob column, which is then this one. */
static void find_hints(BlobColumn *column, const GArray *plan)
{
    for (guint i = 0; i < plan->len; i++) {
        const PlannedColumn *other = &g_array_index(plan, PlannedColumn, i);
        ext_hints_add_column(column->hints, other->column.name, other->column.type);
    }
    for (guint i = 0; i < plan->len; i++) {
        const PlannedColumn *other = &g_array_index(plan, PlannedColumn, i);
        if (!ext_hints_need(column->hints, i) || other->kind != PLAN_VALUE ||
            other->field->list_depth > 0 || !field_is_text(other->field))
            continue;
        g_ptr_array_set_size(column->hint_cursors, (int)i);
        g_ptr_array_add(column->hint_cursors,
                        cursor_new(column->cursor->methods, other->field, NULL));
    }
    column->hint_values = g_new0(Value, column->hint_cursors->len);
}

BlobColumn *blob_column_new(const GArray *plan, size_t index, const CursorMethods *methods,
                            const ResolverOptions *resolving)
{
    const PlannedColumn *planned = &g_array_index(plan, PlannedColumn, index);
    BlobColumn *column = g_new(BlobColumn, 1);
    *column = (BlobColumn){
        .planned = planned,
        .cursor = planned->kind == PLAN_BLOB
                      ? cursor_new(methods, planned->field, NULL)
                      : blob_struct_cursor(&planned->layout, methods, planned->field),
        .resolver = resolver_new(resolving),
        .key = g_string_new(NULL),
        .buffer = g_string_new(NULL),
        .hints = ext_hints_new(),
        .hint_cursors = g_ptr_array_new_with_free_func((GDestroyNotify)cursor_free),
        .blobs = g_array_new(false, false, sizeof(Reference)),
        .strings = g_string_chunk_new(512),
    };
    g_array_set_clear_func(column->blobs, reference_clear);
    if (planned->column.type == COLUMN_BLOB)
        find_hints(column, plan);
    return column;
}

void blob_column_free(BlobColumn *column)
{
    cursor_free(column->cursor);
    g_array_unref(column->blobs);
    resolver_free(column->resolver);
    g_string_free(column->key, true);
    g_string_free(column->buffer, true);
    ext_hints_free(column->hints);
    g_ptr_array_unref(column->hint_cursors);
    g_free(column->hint_values);
    g_string_chunk_free(column->strings);
    g_free(column);
}

void blob_column_start(BlobColumn *column, const void *batch, uint64_t row_count)
{
    const CursorMethods *methods = column->cursor->methods;
    methods->start(column->cursor, batch);
    for (guint i = 0; i < column->hint_cursors->len; i++)
        if (column->hint_cursors->pdata[i])
            methods->start(column->hint_cursors->pdata[i], batch);
    column->batch_start = column->batch_end;
    column->batch_end += row_count;
}

static const char *keep_uri(BlobColumn *column, const Value *uri)
{
    const char *last = column->last_uri;
    if (!last || strlen(last) != uri->size || memcmp(last, uri->bytes, uri->size) != 0)
        column->last_uri =
            g_string_chunk_insert_len(column->strings, uri->bytes, (gssize)uri->size);
    return column->last_uri;
}

static bool add_blob(BlobColumn *column, Reference *blob, GError **error)
{
    if (column->blobs->len - column->row_start == MAX_LIST_BLOBS)
        return fail(error, ERROR_UNSUPPORTED, "more than %d blobs in a row", MAX_LIST_BLOBS);
    GString *key = column->key;
    blob->line = column->run_end;
    if (column->planned->field->list_depth > 0)
        blob->blob.key = g_string_chunk_insert_len(column->strings, key->str, (gssize)key->len);
    column->has_references |= blob->uri != NULL;
    g_array_append_vals(column->blobs, blob, 1);
    return true;
}

static bool collect_leaf(BlobColumn *column, Cursor *leaf, GError **error)
{
    Reference found = {};
    Value value = leaf->methods->read_blob(leaf, &found.blob);
    if (value.type == VALUE_TEXT && leaf->field->list_depth == 0)
        column->text = value;
    return value.blob_count == 0 || add_blob(column, &found, error);
}

static bool collect_struct(BlobColumn *column, Cursor *cursor, GError **error)
{
    StructValue value;
    bool is_valid =
        blob_struct_read(&column->planned->layout, cursor, column->buffer, &value, error);
    const char *uri = value.uri.type == VALUE_NULL ? NULL : keep_uri(column, &value.uri);
    Reference found = {.blob = value.data};
    if (is_valid && value.has_data) {
        const char *named_ext = uri ? ext_from_name(uri) : NULL;
        if (named_ext)
            found.blob.ext = named_ext;
        return add_blob(column, &found, error);
    }
    reference_clear(&found);
    found = (Reference){.uri = uri, .offset = value.offset, .length = value.length};
    return is_valid && (!uri || add_blob(column, &found, error));
}

/* A blob's key is its index in each list and its key in each map, joined by dots. */
static void append_key(BlobColumn *column, Cursor *list, size_t index)
{
    GString *key = column->key;
    if (list->field->list_depth > 1)
        g_string_append_c(key, '.');
    if (list->field->kind == FIELD_LIST) {
        append_integer(key, (int64_t)index);
        return;
    }
    Cursor *leaf = list->children[0];
    Value value = leaf->methods->read_scalar(leaf, column->buffer);
    size_t start = key->len;
    scalar_append_text(key, &leaf->field->type, &value);
    g_string_truncate(key, start + MAX_NAME_SIZE);
    for (size_t i = start; i < key->len; i++)
        if (key->str[i] == '\0')
            key->str[i] = '_';
}

static bool collect(BlobColumn *column, Cursor *cursor, GError **error)
{
    if (cursor->field->kind == FIELD_LEAF)
        return collect_leaf(column, cursor, error);
    if (cursor->field->kind == FIELD_STRUCT)
        return collect_struct(column, cursor, error);
    if (!cursor->methods->enter(cursor))
        return true;

    size_t outer_key = column->key->len;
    for (size_t i = 0; cursor->methods->has_element(cursor, i); i++) {
        append_key(column, cursor, i);
        if (!collect(column, cursor_element(cursor), error))
            return false;
        g_string_truncate(column->key, outer_key);
    }
    return true;
}

/* A file name elsewhere in the row may be that of what the blob was made from, so it counts only
 * where the blob's own name and bytes do not tell. */
static void apply_hints(BlobColumn *column)
{
    guint count = column->hint_cursors->len;
    for (guint i = 0; i < count; i++) {
        Cursor *hint = column->hint_cursors->pdata[i];
        if (hint)
            column->hint_values[i] = hint->methods->read_scalar(hint, column->buffer);
    }
    if (count == 0 || column->row_start == column->blobs->len)
        return;
    BlobValue *blob = &g_array_index(column->blobs, Reference, column->row_start).blob;
    const char *ext = blob->ext ? NULL : ext_hints_read(column->hints, column->hint_values, count);
    if (ext)
        blob->ext = g_string_chunk_insert(column->strings, ext);
}

/* A run is a single row, unless that has a reference. */
static bool read_run(BlobColumn *column, GError **error)
{
    GArray *blobs = g_array_set_size(column->blobs, 0);
    g_string_chunk_clear(column->strings);
    column->last_uri = NULL;
    column->handed_out = 0;
    column->has_references = false;
    column->text = (Value){};
    do {
        column->row_start = blobs->len;
        if (!collect(column, column->cursor, error) ||
            !cursor_end_row(column->cursor, column->run_end + 1 - column->batch_start, error)) {
            g_prefix_error(error, "row %" PRIu64 ": ", column->run_end);
            return false;
        }
        apply_hints(column);
        column->run_end++;
    } while (column->has_references && blobs->len < RUN_BLOBS &&
             column->run_end < column->batch_end);
    return !column->has_references ||
           resolver_resolve(column->resolver, (Reference *)blobs->data, blobs->len, error);
}

bool blob_column_read(BlobColumn *column, GArray *blobs, Value *value, GError **error)
{
    if (column->next_row == column->run_end && !read_run(column, error))
        return false;
    const Reference *run = (const Reference *)column->blobs->data;
    guint first = column->handed_out;
    while (column->handed_out < column->blobs->len &&
           run[column->handed_out].line == column->next_row)
        g_array_append_val(blobs, run[column->handed_out++].blob);
    *value = column->text;
    value->blob_count = column->handed_out - first;
    column->next_row++;
    return true;
}
