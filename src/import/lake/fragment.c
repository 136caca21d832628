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

struct Unit {
    Scan *scan;
    Connector *connector;
    Fd channel;
    Message opening; /* has the schema */
    GError *broken;  /* why the stream failed */
    ArrowRows *rows;

    /* Indexes among the stream's columns. */
    GArray *shown; /* of size_t: those that become the table's */
    size_t identity, parquet_row;

    uint64_t seed, position; /* together they name a row that has no other name */
    Row row;
    UnitRow current;
    Value *values;
    GArray *copies; /* of Descriptor: those that stand in for the row's own */
};

static void unit_clear(Unit *unit)
{
    g_clear_pointer(&unit->rows, arrow_rows_free);
    if (unit->channel >= 0)
        close(unit->channel);
    message_clear(&unit->opening);
    g_clear_error(&unit->broken);
    g_array_unref(unit->shown);
    g_array_unref(unit->copies);
    g_free(unit->values);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Unit, unit_clear)

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    message_to_schema(&((Unit *)stream->private_data)->opening, schema);
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *batch)
{
    Unit *unit = stream->private_data;
    g_auto(Message) message = {};
    if (!connector_receive(unit->connector, unit->channel, &message, &unit->broken))
        return EIO;

    const json_t *notes = json_object_get(message.head, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        scan_note(unit->scan, "%s", json_string_value(json_array_get(notes, i)));
    if (notes)
        batch->release = NULL;
    else
        message_to_batch(&message, batch);
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    return ((Unit *)stream->private_data)->broken->message;
}

static const Column *stream_column(const Unit *unit, size_t index)
{
    return &g_array_index(arrow_rows_columns(unit->rows), Column, index);
}

static const Column *shown_column(const Unit *unit, size_t index)
{
    return stream_column(unit, g_array_index(unit->shown, size_t, index));
}

bool unit_find_column(const Unit *unit, const char *name, size_t *index, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (*index = 0; *index < unit->shown->len; ++*index) {
        const char *own = shown_column(unit, *index)->name;
        if (g_ascii_strcasecmp(own, name) == 0)
            return true;
        g_string_append_printf(names, "%s%s", *index > 0 ? ", " : "", own);
    }
    return fail(error, ERROR_NOT_FOUND, "no column %s; the table has %s", name, names->str);
}

static bool declare_columns(Unit *unit, GError **error)
{
    for (size_t i = 0; i < arrow_rows_columns(unit->rows)->len; i++) {
        const char *name = stream_column(unit, i)->name;
        if (g_str_equal(name, IDENTITY_COLUMN))
            unit->identity = i;
        else if (g_str_equal(name, PARQUET_ROW_COLUMN))
            unit->parquet_row = i;
        else
            g_array_append_val(unit->shown, i);
    }
    unit->values = g_new(Value, unit->shown->len + 1);

    g_autofree bool *has_files = g_new0(bool, unit->shown->len + 1);
    for (GStrv name = scan_options(unit->scan)->blobs; name && *name; name++) {
        size_t index;
        if (!unit_find_column(unit, *name, &index, error)) {
            g_prefix_error(error, "--blob: ");
            return false;
        }
        has_files[index] = true;
    }
    for (size_t i = 0; i < unit->shown->len; i++) {
        Column column = *shown_column(unit, i);
        column.has_files |= has_files[i];
        scan_add_column(unit->scan, &column);
    }
    return true;
}

/* A row that has no name of its own is only known again in the very same unit: once that has
 * changed, another row may have its place. */
static uint64_t identity_of(const Unit *unit, const Row *row)
{
    Value name = unit->identity != NO_COLUMN ? row->values[unit->identity] : (Value){};
    if (name.blob_count > 0 && name.blobs->descriptor.head)
        name.bytes = g_bytes_get_data(name.blobs->descriptor.head, &name.size);
    if (name.type == VALUE_INTEGER)
        return XXH3_64bits(&name.integer, sizeof name.integer);
    if (name.type != VALUE_NULL || name.blob_count > 0)
        return XXH3_64bits(name.bytes, name.size);
    if (row->has_id)
        return XXH3_64bits(&row->id, sizeof row->id);
    return XXH3_64bits_withSeed(&unit->position, sizeof unit->position, unit->seed);
}

/* Each reading of a unit makes new copies. By its token, one that the table has already is known to
 * be the same, and its row counts as unchanged. */
static GBytes *token_of(const void *bytes, size_t size, uint64_t seed)
{
    XXH128_canonical_t token;
    XXH128_canonicalFromHash(&token, XXH3_128bits_withSeed(bytes, size, seed));
    return g_bytes_new(&token, sizeof token);
}

/* Stores the bytes that came with the row, and readies a reference for --copy. */
static bool prepare_copy(Unit *unit, Descriptor *value, GError **error)
{
    if (value->object && scan_options(unit->scan)->copy) {
        uint64_t place[] = {value->object->key.high, value->object->key.low, value->offset};
        *value = descriptor_copy(value);
        value->detail = token_of(place, sizeof place, 1);
    } else if (!value->object && value->head) {
        size_t size;
        const void *bytes = g_bytes_get_data(value->head, &size);
        if (!scan_copy_write(unit->scan, bytes, size, error) ||
            !scan_copy_finish(unit->scan, value, error))
            return false;
        value->detail = value->object ? token_of(bytes, size, 0) : NULL;
    } else {
        return true;
    }
    g_array_append_val(unit->copies, *value);
    return true;
}

static bool advance(Unit *unit, GError **error)
{
    BuiltRow *next;
    unit->current.values = NULL;
    if (!arrow_rows_next(unit->rows, &next, error))
        return false;
    if (!next)
        return true;

    const Value *values = next->row.values;
    unit->row = next->row;
    unit->row.identity = identity_of(unit, &next->row);
    unit->row.values = unit->current.values = unit->values;
    unit->row.count = unit->shown->len;
    unit->position++;
    bool is_placed =
        unit->parquet_row != NO_COLUMN && values[unit->parquet_row].type == VALUE_INTEGER;
    unit->current.parquet_row = is_placed ? values[unit->parquet_row].integer : -1;

    g_array_set_size(unit->copies, 0);
    for (size_t i = 0; i < unit->shown->len; i++) {
        const Value *value = &values[g_array_index(unit->shown, size_t, i)];
        unit->values[i] = *value;
        for (size_t b = 0; b < value->blob_count; b++) {
            Descriptor *blob = &next->blobs[value->blobs + b - next->blobs].descriptor;
            if (!prepare_copy(unit, blob, error))
                return false;
        }
    }
    return true;
}

const UnitRow *unit_row(const Unit *unit)
{
    return &unit->current;
}

bool unit_put_row(Unit *unit, GError **error)
{
    return scan_put_row(unit->scan, &unit->row, error) && advance(unit, error);
}

static bool put_rows(Unit *unit, const char *referrer, GError **error)
{
    json_t *parquet = json_object_get(unit->opening.head, "parquet");
    if (!declare_columns(unit, error) || !advance(unit, error) ||
        (parquet && !unit_put_placed_rows(unit, unit->scan, referrer, parquet, error)))
        return false;
    while (unit->current.values) {
        if (unit->current.parquet_row >= 0)
            return fail(error, ERROR_INVALID, "a row's place in its Parquet file was not found");
        if (!unit_put_row(unit, error))
            return false;
    }
    return true;
}

/* Not of the unit's URI, which changes when a catalog moves with its table. */
static uint64_t seed_of(Scan *scan)
{
    g_autofree char *text = g_strconcat(scan_object(scan)->etag, scan_name(scan), NULL);
    return XXH3_64bits(text, strlen(text));
}

bool unit_scan(Scan *scan, Connector *connector, uint64_t number, const char *referrer,
               GError **error)
{
    /* Declared first, so that they outlast the rows that borrow them. */
    struct ArrowArrayStream stream = {get_schema, get_next, get_last_error};
    RowOptions source = {{},
                         scan_store(scan),
                         referrer,
                         .has_ext = scan_options(scan)->ext != NULL,
                         .is_part = true};
    g_auto(Unit) unit = {
        .scan = scan,
        .connector = connector,
        .channel = connector_ask(connector, number, error),
        .shown = g_array_new(false, false, sizeof(size_t)),
        .identity = NO_COLUMN,
        .parquet_row = NO_COLUMN,
        .seed = seed_of(scan),
        .copies = g_array_new(false, false, sizeof(Descriptor)),
    };
    g_array_set_clear_func(unit.copies, (GDestroyNotify)descriptor_clear);
    stream.private_data = &unit;
    return unit.channel >= 0 && connector_receive(connector, unit.channel, &unit.opening, error) &&
           (unit.rows = arrow_rows_new(&stream, &source, error)) &&
           put_rows(&unit, referrer, error);
}
