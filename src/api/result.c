#include "api/result.h"

#include "base/error.h"
#include "base/number.h"

#include <inttypes.h>

#define HAS(type) (1U << (type))

/* Beside the ValueTypes. Its Slot has the number of blobs. */
enum {
    TAG_LIST = VALUE_BYTES + 1
};

typedef union {
    int64_t integer;
    double real;
    size_t size;
} Slot;

/* GString serves as a buffer that may pass 4 GiB. */
typedef struct Series {
    char *name;
    uint32_t width;
    unsigned types;  /* HAS() each that occurs; text that is not UTF-8 counts as bytes */
    bool is_inexact; /* an integer has no equal among doubles */
    GString *tags;   /* a ValueType a row */
    GString *slots;  /* a Slot a row */
    GString *heap;   /* the text and bytes, side by side */
    char format[16];
    struct Series *entries; /* NULL, or for lists of blobs two more: their keys and bytes */
} Series;

struct Result {
    size_t rows, count;
    bool was_given; /* its one batch */
    Series series[];
};

static Series series_new(const char *name)
{
    return (Series){g_strdup(name), .tags = g_string_new(NULL), .slots = g_string_new(NULL),
                    .heap = g_string_new(NULL)};
}

Result *result_new(const char *const *names, size_t count)
{
    Result *result = g_malloc0(sizeof *result + count * sizeof(Series));
    result->count = count;
    for (size_t i = 0; i < count; i++)
        result->series[i] = series_new(names[i]);
    return result;
}

static void buffer_free(GString *buffer)
{
    if (buffer)
        g_string_free(buffer, true);
}

static void *buffer_steal(GString **buffer)
{
    return g_string_free(g_steal_pointer(buffer), false);
}

static void series_clear(Series *series)
{
    g_free(series->name);
    buffer_free(series->tags);
    buffer_free(series->slots);
    buffer_free(series->heap);
    for (int i = 0; series->entries && i < 2; i++)
        series_clear(&series->entries[i]);
    g_free(series->entries);
}

void result_free(Result *result)
{
    for (size_t i = 0; i < result->count; i++)
        series_clear(&result->series[i]);
    g_free(result);
}

void result_set_width(Result *result, size_t column, uint32_t width)
{
    result->series[column].width = width;
}

/* GLib stops at a NUL, which Arrow allows. */
static bool is_utf8(const char *text, size_t size)
{
    const char *end = text + size;
    for (const char *stop; !g_utf8_validate_len(text, end - text, &stop); text = stop + 1)
        if (*stop != '\0')
            return false;
    return true;
}

static void add_value(Series *series, const Value *value);

static void add_entries(Series *series, const Value *list)
{
    if (!series->entries)
        series->entries =
            g_memdup2((Series[]){series_new("key"), series_new("value")}, 2 * sizeof(Series));
    for (size_t i = 0; i < list->blob_count; i++) {
        const BlobValue *blob = &list->blobs[i];
        Value key = text_or_null(blob->key);
        Value bytes = {VALUE_BYTES};
        bytes.bytes = g_bytes_get_data(blob->descriptor.head, &bytes.size);
        add_value(&series->entries[0], &key);
        add_value(&series->entries[1], &bytes);
    }
}

static void add_value(Series *series, const Value *value)
{
    Slot slot = {};
    unsigned type = value->blob_count > 0 ? TAG_LIST : value->type;
    if (type == TAG_LIST) {
        slot.size = value->blob_count;
        add_entries(series, value);
    } else if (type == VALUE_INTEGER) {
        slot.integer = value->integer;
        series->is_inexact |= (long double)(double)slot.integer != (long double)slot.integer;
    } else if (type == VALUE_REAL) {
        slot.real = value->real;
    } else if (type != VALUE_NULL) {
        slot.size = value->size;
        g_string_append_len(series->heap, value->bytes, (gssize)value->size);
        type = type == VALUE_TEXT && is_utf8(value->bytes, value->size) ? type : VALUE_BYTES;
    }
    if (type != VALUE_NULL && (type != VALUE_BYTES || slot.size != series->width * sizeof(float)))
        series->width = 0;
    series->types |= HAS(type);
    g_string_append_c(series->tags, (char)type);
    g_string_append_len(series->slots, (const char *)&slot, sizeof slot);
}

void result_add_row(Result *result, const Value *row)
{
    for (size_t i = 0; i < result->count; i++)
        add_value(&result->series[i], &row[i]);
    result->rows++;
}

bool result_check(const Result *result, GError **error)
{
    for (const Series *series = result->series; series < result->series + result->count; series++)
        if (series->entries && (series->types & ~(HAS(VALUE_NULL) | HAS(TAG_LIST))))
            return fail(error, ERROR_INVALID,
                        "%s: no one type holds lists of blobs and other values; select them apart",
                        series->name);
    return true;
}

static void choose_format(Series *series)
{
    unsigned types = series->types & ~HAS(VALUE_NULL);
    bool is_numeric = types < HAS(VALUE_TEXT);
    if (series->entries)
        g_strlcpy(series->format, "+m", sizeof series->format);
    else if (series->width > 0)
        g_snprintf(series->format, sizeof series->format, "+w:%u", series->width);
    else if (types <= HAS(VALUE_INTEGER))
        series->format[0] = types ? 'l' : 'n';
    else if (is_numeric && !series->is_inexact)
        series->format[0] = 'g';
    else
        series->format[0] = types & HAS(VALUE_BYTES) ? 'Z' : 'U';
    for (int i = 0; series->entries && i < 2; i++)
        choose_format(&series->entries[i]);
}

static void release_array(struct ArrowArray *array)
{
    for (int64_t i = 0; i < array->n_children; i++) {
        if (array->children[i]->release)
            array->children[i]->release(array->children[i]);
        g_free(array->children[i]);
    }
    for (int64_t i = 0; i < array->n_buffers; i++)
        g_free((void *)array->buffers[i]);
    g_free((void *)array->children);
    g_free((void *)array->buffers);
    array->release = NULL;
}

struct ArrowArray array_of_buffers(int64_t length, int64_t nulls, void *const *buffers,
                                   size_t count)
{
    return (struct ArrowArray){length, nulls, .n_buffers = (int64_t)count,
                               .buffers = g_memdup2(buffers, count * sizeof *buffers),
                               .release = release_array};
}

static void adopt(struct ArrowArray *parent, struct ArrowArray child)
{
    parent->children = g_realloc_n(parent->children, parent->n_children + 1, sizeof(gpointer));
    parent->children[parent->n_children++] = g_memdup2(&child, sizeof child);
}

static void *take_numbers(Series *series, size_t rows)
{
    Slot *slots = buffer_steal(&series->slots);
    for (size_t i = 0; series->format[0] == 'g' && i < rows; i++)
        if (series->tags->str[i] == VALUE_INTEGER)
            slots[i].real = (double)slots[i].integer;
    return slots;
}

/* Spells out the numbers, and gives each null vector its space, which Arrow asks for. */
static void fill_heap(Series *series, size_t rows)
{
    Slot *slots = (Slot *)series->slots->str;
    g_autoptr(GString) old = g_steal_pointer(&series->heap);
    GString *heap = series->heap = g_string_sized_new(old->len);
    const char *next = old->str;
    for (size_t i = 0; i < rows; i++) {
        ValueType type = (ValueType)series->tags->str[i];
        size_t start = heap->len;
        if (type >= VALUE_TEXT) {
            g_string_append_len(heap, next, (gssize)slots[i].size);
            next += slots[i].size;
        } else if (type == VALUE_INTEGER) {
            g_string_append_printf(heap, "%" PRId64, slots[i].integer);
        } else if (type == VALUE_REAL) {
            append_real(heap, slots[i].real);
        } else {
            size_t size = series->width * sizeof(float);
            memset(g_string_set_size(heap, start + size)->str + start, 0, size);
        }
        slots[i].size = heap->len - start;
    }
}

static void *take_offsets(const Series *series, size_t rows)
{
    int64_t *offsets = g_new0(int64_t, rows + 1);
    for (size_t i = 0; i < rows; i++)
        offsets[i + 1] = offsets[i] + (int64_t)((const Slot *)series->slots->str)[i].size;
    return offsets;
}

static struct ArrowArray take_array(Series *series, size_t rows);

/* `map` has no buffer of offsets yet. */
static struct ArrowArray take_entries(Series *series, struct ArrowArray map)
{
    int32_t *offsets = g_new0(int32_t, map.length + 1);
    for (int64_t i = 0; i < map.length; i++)
        offsets[i + 1] = offsets[i] + (int32_t)((const Slot *)series->slots->str)[i].size;
    map.buffers[1] = offsets;
    struct ArrowArray entries = array_of_buffers(offsets[map.length], 0, (void *[]){NULL}, 1);
    for (int i = 0; i < 2; i++)
        adopt(&entries, take_array(&series->entries[i], (size_t)entries.length));
    adopt(&map, entries);
    return map;
}

static struct ArrowArray take_array(Series *series, size_t rows)
{
    int64_t length = (int64_t)rows;
    char format = series->format[0];
    if (format == 'n')
        return array_of_buffers(length, length, NULL, 0);

    uint8_t *valid = g_malloc0(rows / 8 + 1);
    int64_t nulls = 0;
    for (size_t i = 0; i < rows; i++) {
        if (series->tags->str[i] == VALUE_NULL)
            nulls++;
        else
            bitmap_set(valid, i);
    }
    if (series->entries)
        return take_entries(series, array_of_buffers(length, nulls, (void *[]){valid, NULL}, 2));
    if (format == 'l' || format == 'g')
        return array_of_buffers(length, nulls, (void *[]){valid, take_numbers(series, rows)}, 2);
    if (series->types & (series->width ? HAS(VALUE_NULL) : HAS(VALUE_INTEGER) | HAS(VALUE_REAL)))
        fill_heap(series, rows);
    void *heap = buffer_steal(&series->heap);
    if (series->width == 0)
        return array_of_buffers(length, nulls, (void *[]){valid, take_offsets(series, rows), heap},
                                3);

    struct ArrowArray list = array_of_buffers(length, nulls, (void *[]){valid}, 1);
    adopt(&list, array_of_buffers(length * series->width, 0, (void *[]){NULL, heap}, 2));
    return list;
}

static void release_schema(struct ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->n_children; i++) {
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
        g_free(schema->children[i]);
    }
    g_free((void *)schema->children);
    g_free((char *)schema->format);
    g_free((char *)schema->name);
    schema->release = NULL;
}

/* The caller fills in the children. */
static struct ArrowSchema *schema_new(const char *format, const char *name, size_t children)
{
    struct ArrowSchema schema = {g_strdup(format),
                                 g_utf8_make_valid(name, -1),
                                 .flags = ARROW_FLAG_NULLABLE,
                                 .n_children = (int64_t)children,
                                 .children = g_malloc_n(children, sizeof(gpointer)),
                                 .release = release_schema};
    return g_memdup2(&schema, sizeof schema);
}

static struct ArrowSchema *schema_of(const Series *series)
{
    struct ArrowSchema *schema =
        schema_new(series->format, series->name, series->entries || series->width > 0);
    if (series->entries) {
        struct ArrowSchema *entries = schema->children[0] = schema_new("+s", "entries", 2);
        for (int i = 0; i < 2; i++)
            entries->children[i] = schema_of(&series->entries[i]);
        entries->flags = entries->children[0]->flags = 0;
    } else if (series->width > 0) {
        schema->children[0] = schema_new("f", "item", 0);
    }
    return schema;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    const Result *result = stream->private_data;
    g_autofree struct ArrowSchema *row = schema_new("+s", "", result->count);
    for (size_t i = 0; i < result->count; i++)
        row->children[i] = schema_of(&result->series[i]);
    *out = *row;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    Result *result = stream->private_data;
    *out = (struct ArrowArray){};
    if (result->was_given)
        return 0;
    result->was_given = true;
    *out = array_of_buffers((int64_t)result->rows, 0, (void *[]){NULL}, 1);
    for (size_t i = 0; i < result->count; i++)
        adopt(out, take_array(&result->series[i], result->rows));
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *)
{
    return NULL;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    result_free(stream->private_data);
    stream->release = NULL;
}

void result_export(Result *result, struct ArrowArrayStream *out)
{
    for (size_t i = 0; i < result->count; i++)
        choose_format(&result->series[i]);
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, result};
}
