#include "import/arrow/blob_column.h"

#include "base/error.h"
#include "import/parquet/bounds.h"
#include "import/scan/ext.h"
#include "import/scan/references.h"

struct BlobColumn {
    BlobShape shape;
    Resolver *resolver;
    GString *key;

    /* Of the run. */
    GArray *places;
    guint taken;
    GStringChunk *strings;
    const char *last_uri; /* among `strings`: rows that refer into one object come in runs */
};

typedef struct {
    BlobColumn *column;
    const FieldPath *trail;
    Reference blank;
    guint first; /* of the row's places */
} Gathering;

static void place_clear(void *data)
{
    g_clear_pointer(&((Reference *)data)->blob.descriptor.head, g_bytes_unref);
}

BlobColumn *blob_column_new(const BlobShape *shape, const ArrowSource *source)
{
    ResolverOptions resolving = {source->store, source->referrer, "row", !source->has_ext};
    BlobColumn *column = g_new(BlobColumn, 1);
    *column = (BlobColumn){
        .shape = *shape,
        .resolver = resolver_new(&resolving),
        .key = g_string_new(NULL),
        .places = g_array_new(false, false, sizeof(Reference)),
        .strings = g_string_chunk_new(4 * KIB),
    };
    g_array_set_clear_func(column->places, place_clear);
    return column;
}

void blob_column_free(BlobColumn *column)
{
    g_array_unref(column->places);
    resolver_free(column->resolver);
    g_string_free(column->key, true);
    g_string_chunk_free(column->strings);
    g_free(column);
}

void blob_column_begin(BlobColumn *column)
{
    g_array_set_size(column->places, 0);
    g_string_chunk_clear(column->strings);
    column->taken = 0;
    column->last_uri = NULL;
}

static const char *keep_uri(BlobColumn *column, const Value *uri)
{
    const char *last = column->last_uri;
    if (!last || strncmp(last, uri->bytes, uri->size) != 0 || last[uri->size] != '\0')
        column->last_uri =
            g_string_chunk_insert_len(column->strings, uri->bytes, (gssize)uri->size);
    return column->last_uri;
}

/* A name elsewhere in the row may be that of what the blob was made from, so it counts last. */
static void hold_bytes(BlobValue *blob, const Value *data, const char *name)
{
    const char *ext = name ? ext_from_name(name) : NULL;
    if (!ext)
        ext = ext_from_bytes(data->bytes, MIN(data->size, EXT_SNIFF_BYTES));
    if (ext)
        blob->ext = ext;
    blob->descriptor = (Descriptor){data->size, g_bytes_new_static(data->bytes, data->size)};
}

static bool gather_one(void *data, int64_t position, const GString *key, GError **error)
{
    const Gathering *gathering = data;
    BlobColumn *column = gathering->column;
    ShapedBlob found;
    if (!blob_shape_read(&column->shape, field_path_end(gathering->trail), position, &found, error))
        return false;
    if (found.data.type == VALUE_NULL && found.uri.type == VALUE_NULL)
        return true;
    if (column->places->len - gathering->first == MAX_LIST_BLOBS)
        return fail(error, ERROR_UNSUPPORTED, "more than %d blobs in a row", MAX_LIST_BLOBS);

    Reference place = gathering->blank;
    const char *uri = found.uri.type == VALUE_NULL ? NULL : keep_uri(column, &found.uri);
    if (found.data.type == VALUE_NULL)
        place = (Reference){place.line, uri, found.offset, found.length, place.blob};
    else
        hold_bytes(&place.blob, &found.data, uri);
    if (gathering->trail->repeats)
        place.blob.key = g_string_chunk_insert_len(column->strings, key->str, (gssize)key->len);
    g_array_append_val(column->places, place);
    return true;
}

bool blob_column_gather(BlobColumn *column, const FieldPath *trail, int64_t row, uint64_t number,
                        const char *ext, GError **error)
{
    Reference blank = {number,
                       .blob.ext = ext ? g_string_chunk_insert(column->strings, ext) : NULL};
    Gathering gathering = {column, trail, blank, column->places->len};
    return field_path_visit(trail, row, column->key, gather_one, &gathering, error);
}

bool blob_column_resolve(BlobColumn *column, GError **error)
{
    return resolver_resolve(column->resolver, (Reference *)column->places->data,
                            column->places->len, error);
}

size_t blob_column_take(BlobColumn *column, uint64_t number, GArray *blobs)
{
    const Reference *places = (const Reference *)column->places->data;
    guint first = column->taken;
    for (; column->taken < column->places->len && places[column->taken].line == number;
         column->taken++)
        g_array_append_val(blobs, places[column->taken].blob);
    return column->taken - first;
}
