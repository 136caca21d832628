#include "import/lake/fragment.h"

#include "base/error.h"
#include "base/io.h"
#include "import/arrow/arrow_rows.h"

#include <errno.h>
#include <xxhash.h>

/* lakes/__init__.py says what these hold. */
#define IDENTITY_COLUMN "_rowfs_identity"
#define PARQUET_ROW_COLUMN "_rowfs_parquet_row"

#define NO_COLUMN SIZE_MAX

struct Fragment {
    Scan *scan;
    Connector *connector;
    Fd channel;
    Message schema_message;
    GError *stream_error;
    ArrowRows *rows;

    /* Indexes among the stream's columns. */
    GArray *shown; /* of size_t: those that become the table's */
    size_t identity, parquet_row;

    uint64_t seed, position; /* together they name a row that has no other name */
    Row row;
    FragmentRow current;
    Value *values;
    GArray *copies; /* of Descriptor: those that stand in for the row's own */
};

static void fragment_clear(Fragment *fragment)
{
    g_clear_pointer(&fragment->rows, arrow_rows_free);
    if (fragment->channel >= 0)
        close(fragment->channel);
    message_clear(&fragment->schema_message);
    g_clear_error(&fragment->stream_error);
    g_array_unref(fragment->shown);
    g_array_unref(fragment->copies);
    g_free(fragment->values);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fragment, fragment_clear)

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    message_to_schema(&((Fragment *)stream->private_data)->schema_message, schema);
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *batch)
{
    Fragment *fragment = stream->private_data;
    g_auto(Message) message = {};
    if (!connector_receive(fragment->connector, fragment->channel, &message,
                           &fragment->stream_error))
        return EIO;

    const json_t *notes = json_object_get(message.head, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        scan_note(fragment->scan, "%s", json_string_value(json_array_get(notes, i)));
    if (notes)
        batch->release = NULL;
    else
        message_to_batch(&message, batch);
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    return ((Fragment *)stream->private_data)->stream_error->message;
}

static const Column *stream_column(const Fragment *fragment, size_t index)
{
    return &g_array_index(arrow_rows_columns(fragment->rows), Column, index);
}

static const Column *shown_column(const Fragment *fragment, size_t index)
{
    return stream_column(fragment, g_array_index(fragment->shown, size_t, index));
}

bool fragment_find_column(const Fragment *fragment, const char *name, size_t *index, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (*index = 0; *index < fragment->shown->len; ++*index) {
        const char *own = shown_column(fragment, *index)->name;
        if (g_ascii_strcasecmp(own, name) == 0)
            return true;
        g_string_append_printf(names, "%s%s", *index > 0 ? ", " : "", own);
    }
    return fail(error, ERROR_NOT_FOUND, "no column %s; the table has %s", name, names->str);
}

static bool declare_columns(Fragment *fragment, GError **error)
{
    for (size_t i = 0; i < arrow_rows_columns(fragment->rows)->len; i++) {
        const char *name = stream_column(fragment, i)->name;
        if (g_str_equal(name, IDENTITY_COLUMN))
            fragment->identity = i;
        else if (g_str_equal(name, PARQUET_ROW_COLUMN))
            fragment->parquet_row = i;
        else
            g_array_append_val(fragment->shown, i);
    }
    fragment->values = g_new(Value, fragment->shown->len + 1);

    g_autofree bool *has_files = g_new0(bool, fragment->shown->len + 1);
    for (GStrv name = scan_options(fragment->scan)->blobs; name && *name; name++) {
        size_t index;
        if (!fragment_find_column(fragment, *name, &index, error)) {
            g_prefix_error(error, "--blob: ");
            return false;
        }
        has_files[index] = true;
    }
    for (size_t i = 0; i < fragment->shown->len; i++) {
        Column column = *shown_column(fragment, i);
        column.has_files |= has_files[i];
        if (column.has_files && column.type == COLUMN_UNKNOWN)
            column.type = COLUMN_ANY;
        scan_add_column(fragment->scan, &column);
    }
    return true;
}

/* A row that has no name of its own is only known again in the very same fragment: once that has
 * changed, another row may have its position. */
static uint64_t identity_of(const Fragment *fragment, const Row *row)
{
    Value name = fragment->identity != NO_COLUMN ? row->values[fragment->identity] : (Value){};
    if (name.blob_count > 0 && name.blobs->descriptor.head)
        name.bytes = g_bytes_get_data(name.blobs->descriptor.head, &name.size);
    if (name.type == VALUE_INTEGER)
        return XXH3_64bits(&name.integer, sizeof name.integer);
    if (name.type != VALUE_NULL || name.blob_count > 0)
        return XXH3_64bits(name.bytes, name.size);
    if (row->has_id)
        return XXH3_64bits(&row->id, sizeof row->id);
    return XXH3_64bits_withSeed(&fragment->position, sizeof fragment->position, fragment->seed);
}

/* A hash that identifies a copied value. Each reading of a fragment makes new copies, and by this
 * hash the writer knows one that the table has already, so that its row counts as unchanged. */
static GBytes *token_of(const void *bytes, size_t size, uint64_t seed)
{
    XXH128_canonical_t token;
    XXH128_canonicalFromHash(&token, XXH3_128bits_withSeed(bytes, size, seed));
    return g_bytes_new(&token, sizeof token);
}

/* Stores the bytes that came with the row, and readies a reference for --copy. */
static bool prepare_copy(Fragment *fragment, Descriptor *value, GError **error)
{
    if (value->object && scan_options(fragment->scan)->copy) {
        uint64_t location[] = {value->object->key.high, value->object->key.low, value->offset};
        *value = descriptor_copy(value);
        value->detail = token_of(location, sizeof location, 1);
    } else if (!value->object && value->head) {
        size_t size;
        const void *bytes = g_bytes_get_data(value->head, &size);
        if (!scan_copy_begin(fragment->scan, size, error) ||
            !scan_copy_write(fragment->scan, bytes, size, error) ||
            !scan_copy_finish(fragment->scan, value, error))
            return false;
        value->detail = value->object ? token_of(bytes, size, 0) : NULL;
    } else {
        return true;
    }
    g_array_append_val(fragment->copies, *value);
    return true;
}

static bool advance(Fragment *fragment, GError **error)
{
    BuiltRow *next;
    fragment->current.values = NULL;
    if (!arrow_rows_next(fragment->rows, &next, error))
        return false;
    if (!next)
        return true;

    const Value *values = next->row.values;
    fragment->row = next->row;
    fragment->row.identity = identity_of(fragment, &next->row);
    fragment->row.values = fragment->current.values = fragment->values;
    fragment->row.count = fragment->shown->len;
    fragment->position++;
    bool is_in_parquet =
        fragment->parquet_row != NO_COLUMN && values[fragment->parquet_row].type == VALUE_INTEGER;
    fragment->current.parquet_row = is_in_parquet ? values[fragment->parquet_row].integer : -1;

    g_array_set_size(fragment->copies, 0);
    for (size_t i = 0; i < fragment->shown->len; i++) {
        const Value *value = &values[g_array_index(fragment->shown, size_t, i)];
        fragment->values[i] = *value;
        for (size_t b = 0; b < value->blob_count; b++) {
            Descriptor *blob = &next->blobs[value->blobs + b - next->blobs].descriptor;
            if (!prepare_copy(fragment, blob, error))
                return false;
        }
    }
    return true;
}

const FragmentRow *fragment_row(const Fragment *fragment)
{
    return &fragment->current;
}

bool fragment_put_row(Fragment *fragment, GError **error)
{
    return scan_put_row(fragment->scan, &fragment->row, error) && advance(fragment, error);
}

static bool put_rows(Fragment *fragment, const char *referrer, GError **error)
{
    json_t *parquet = json_object_get(fragment->schema_message.head, "parquet");
    if (!declare_columns(fragment, error) || !advance(fragment, error) ||
        (parquet && !fragment_put_parquet_rows(fragment, fragment->scan, referrer, parquet, error)))
        return false;
    while (fragment->current.values) {
        if (fragment->current.parquet_row >= 0)
            return fail(error, ERROR_INVALID, "a row was not found in its Parquet file");
        if (!fragment_put_row(fragment, error))
            return false;
    }
    return true;
}

/* Leaves out the fragment's URI, which changes when a catalog moves with its table. */
static uint64_t seed_of(Scan *scan)
{
    g_autofree char *text = g_strconcat(scan_object(scan)->etag, scan_name(scan), NULL);
    return XXH3_64bits(text, strlen(text));
}

bool fragment_scan(Scan *scan, Connector *connector, uint64_t number, const char *referrer,
                   GError **error)
{
    /* Declared first, so that they outlast the rows that borrow them. */
    struct ArrowArrayStream stream = {get_schema, get_next, get_last_error};
    RowOptions source = {
        {.is_shard = true}, scan_store(scan), referrer, scan_options(scan)->ext != NULL};
    g_auto(Fragment) fragment = {
        .scan = scan,
        .connector = connector,
        .channel = connector_ask(connector, number, error),
        .shown = g_array_new(false, false, sizeof(size_t)),
        .identity = NO_COLUMN,
        .parquet_row = NO_COLUMN,
        .seed = seed_of(scan),
        .copies = g_array_new(false, false, sizeof(Descriptor)),
    };
    g_array_set_clear_func(fragment.copies, (GDestroyNotify)descriptor_clear);
    stream.private_data = &fragment;
    return fragment.channel >= 0 &&
           connector_receive(connector, fragment.channel, &fragment.schema_message, error) &&
           (fragment.rows = arrow_rows_new(&stream, &source, error)) &&
           put_rows(&fragment, referrer, error);
}
