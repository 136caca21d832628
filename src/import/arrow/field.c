#include "import/arrow/field.h"

#include "base/error.h"
#include "import/parquet/bounds.h"
#include "import/parquet/logical.h"

#include <string.h>

#define MILLISECONDS_PER_DAY 86400000

#define INTEGER(storage, width, ...)        \
    {                                       \
        NULL, ARROW_SCALAR, storage, width, \
        {                                   \
            PHYSICAL_INT64, 8, __VA_ARGS__  \
        }                                   \
    }
#define VARIABLE(kind, storage, width, logical) \
    {                                           \
        NULL, kind, storage, width,             \
        {                                       \
            PHYSICAL_BYTE_ARRAY, 0, logical     \
        }                                       \
    }

/* A format that ends in a colon has parameters. */
static const struct {
    const char *format;
    ArrowField field;
} formats[] = {
    {"n", {.type.logical = LOGICAL_NULL}},
    {"b", {.storage = STORED_AS_BITS, .type.physical = PHYSICAL_BOOLEAN}},
    {"c", INTEGER(STORED_SIGNED, 1)},
    {"C", INTEGER(STORED_UNSIGNED, 1)},
    {"s", INTEGER(STORED_SIGNED, 2)},
    {"S", INTEGER(STORED_UNSIGNED, 2)},
    {"i", INTEGER(STORED_SIGNED, 4)},
    {"I", INTEGER(STORED_UNSIGNED, 4)},
    {"l", INTEGER(STORED_SIGNED, 8)},
    {"L", INTEGER(STORED_UNSIGNED, 8, LOGICAL_UNSIGNED)},
    {"e", {NULL, ARROW_SCALAR, STORED_FIXED, 2, {PHYSICAL_FIXED_BYTES, 2, LOGICAL_FLOAT16}}},
    {"f", {NULL, ARROW_SCALAR, STORED_FIXED, 4, {PHYSICAL_FLOAT, 4}}},
    {"g", {NULL, ARROW_SCALAR, STORED_FIXED, 8, {PHYSICAL_DOUBLE, 8}}},
    {"d:", {NULL, ARROW_SCALAR, STORED_FIXED, 16, {PHYSICAL_INT64, 0, LOGICAL_DECIMAL}}},
    {"u", VARIABLE(ARROW_SCALAR, STORED_BY_OFFSETS, 4, LOGICAL_TEXT)},
    {"U", VARIABLE(ARROW_SCALAR, STORED_BY_OFFSETS, 8, LOGICAL_TEXT)},
    {"vu", VARIABLE(ARROW_SCALAR, STORED_BY_VIEWS, 0, LOGICAL_TEXT)},
    {"z", VARIABLE(ARROW_BINARY, STORED_BY_OFFSETS, 4, LOGICAL_NONE)},
    {"Z", VARIABLE(ARROW_BINARY, STORED_BY_OFFSETS, 8, LOGICAL_NONE)},
    {"vz", VARIABLE(ARROW_BINARY, STORED_BY_VIEWS, 0, LOGICAL_NONE)},
    {"w:", VARIABLE(ARROW_BINARY, STORED_FIXED, 0, LOGICAL_NONE)},
    {"tdD", INTEGER(STORED_SIGNED, 4, LOGICAL_DATE)},
    {"tdm", INTEGER(STORED_SIGNED, 8, LOGICAL_DATE)},
    {"tts", INTEGER(STORED_SIGNED, 4, LOGICAL_TIME, 0)},
    {"ttm", INTEGER(STORED_SIGNED, 4, LOGICAL_TIME, 3)},
    {"ttu", INTEGER(STORED_SIGNED, 8, LOGICAL_TIME, 6)},
    {"ttn", INTEGER(STORED_SIGNED, 8, LOGICAL_TIME, 9)},
    {"tss:", INTEGER(STORED_SIGNED, 8, LOGICAL_TIMESTAMP, 0)},
    {"tsm:", INTEGER(STORED_SIGNED, 8, LOGICAL_TIMESTAMP, 3)},
    {"tsu:", INTEGER(STORED_SIGNED, 8, LOGICAL_TIMESTAMP, 6)},
    {"tsn:", INTEGER(STORED_SIGNED, 8, LOGICAL_TIMESTAMP, 9)},
    {"tDs", INTEGER(STORED_SIGNED, 8)},
    {"tDm", INTEGER(STORED_SIGNED, 8)},
    {"tDu", INTEGER(STORED_SIGNED, 8)},
    {"tDn", INTEGER(STORED_SIGNED, 8)},
    {"+s", {.kind = ARROW_STRUCT}},
    {"+l", {NULL, ARROW_LIST, STORED_BY_OFFSETS, 4}},
    {"+L", {NULL, ARROW_LIST, STORED_BY_OFFSETS, 8}},
    {"+vl", {NULL, ARROW_LIST, STORED_BY_VIEWS, 4}},
    {"+vL", {NULL, ARROW_LIST, STORED_BY_VIEWS, 8}},
    {"+w:", {NULL, ARROW_LIST, STORED_FIXED}},
    {"+m", {NULL, ARROW_MAP, STORED_BY_OFFSETS, 4}},
};

static bool read_number(const char *text, uint32_t limit, uint32_t *number)
{
    guint64 value;
    if (!text || !g_ascii_string_to_unsigned(text, 10, 0, limit, &value, NULL))
        return false;
    *number = (uint32_t)value;
    return true;
}

/* "PRECISION,SCALE[,BITS]" */
static bool read_decimal(ArrowField *field, const char *parameters)
{
    g_auto(GStrv) parts = g_strsplit(parameters, ",", 3);
    uint32_t bits = 128;
    if (!parts[0] || !read_number(parts[1], MAX_DECIMAL_SCALE, &field->type.scale) ||
        (parts[2] && !read_number(parts[2], MAX_DECIMAL_SIZE * 8, &bits)))
        return false;
    field->width = bits / 8;
    return true;
}

static bool read_parameters(ArrowField *field, const char *parameters)
{
    Type *type = &field->type;
    if (type->logical == LOGICAL_DATE && field->width == 8)
        field->divisor = MILLISECONDS_PER_DAY;
    if ((type->logical == LOGICAL_TIME || type->logical == LOGICAL_TIMESTAMP) && type->scale == 0) {
        field->multiplier = 1000;
        type->scale = 3;
    }
    type->is_utc = type->logical == LOGICAL_TIMESTAMP && *parameters;
    if (type->logical == LOGICAL_DECIMAL)
        return read_decimal(field, parameters);
    return field->storage != STORED_FIXED || field->width > 0 ||
           read_number(parameters, INT32_MAX, &field->width);
}

static bool read_format(ArrowField *field, const char *format)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        size_t length = strlen(formats[i].format);
        if (strncmp(format, formats[i].format, length) == 0 &&
            (format[length] == '\0' || format[length - 1] == ':')) {
            *field = formats[i].field;
            return read_parameters(field, format + length);
        }
    }
    return false;
}

static int32_t take_int32(const char **at)
{
    int32_t number;
    memcpy(&number, *at, sizeof number);
    *at += sizeof number;
    return number;
}

static bool take_equals(const char **at, const char *text)
{
    size_t size = (size_t)take_int32(at);
    *at += size;
    return size == strlen(text) && memcmp(*at - size, text, size) == 0;
}

/* Metadata is a count, and that many keys and values, each after its size. */
static bool is_uuid(const char *metadata)
{
    for (int32_t left = metadata ? take_int32(&metadata) : 0; left > 0; left--) {
        bool is_name = take_equals(&metadata, "ARROW:extension:name");
        if (take_equals(&metadata, "arrow.uuid") && is_name)
            return true;
    }
    return false;
}

static bool has_its_children(const ArrowField *field)
{
    if (field->kind == ARROW_STRUCT)
        return true;
    if (field->children->len != (field->kind >= ARROW_LIST))
        return false;
    const ArrowField *entry = field->kind == ARROW_MAP ? arrow_child(field, 0) : NULL;
    return !entry || (entry->kind == ARROW_STRUCT && entry->children->len == 2 &&
                      arrow_child(entry, 0)->kind <= ARROW_BINARY);
}

void arrow_field_free(ArrowField *field)
{
    g_clear_pointer(&field->children, g_ptr_array_unref);
    g_free(field->index);
    g_free(field->name);
    g_free(field);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ArrowField, arrow_field_free)

static ArrowField *parse(const struct ArrowSchema *schema, unsigned depth, GError **error)
{
    const char *name = schema->name ? schema->name : "";
    const struct ArrowSchema *values = schema->dictionary ? schema->dictionary : schema;
    g_autoptr(ArrowField) field = g_new0(ArrowField, 1);
    if (depth > MAX_NESTING) {
        fail(error, ERROR_UNSUPPORTED, "%s: nested more than %d deep", name, MAX_NESTING);
        return NULL;
    }
    bool is_known = !values->dictionary && read_format(field, values->format);
    if (schema->dictionary) {
        field->index = g_new0(ArrowField, 1);
        is_known &= read_format(field->index, schema->format);
    }
    if (field->kind == ARROW_BINARY && field->width == 16 && is_uuid(schema->metadata)) {
        field->kind = ARROW_SCALAR;
        field->type.logical = LOGICAL_UUID;
    }

    field->name = g_strdup(name);
    field->children = g_ptr_array_new_with_free_func((GDestroyNotify)arrow_field_free);
    for (int64_t i = 0; is_known && i < values->n_children; i++) {
        ArrowField *child = parse(values->children[i], depth + 1, error);
        if (!child) {
            if (depth > 0)
                g_prefix_error(error, "%s.", name);
            return NULL;
        }
        g_ptr_array_add(field->children, child);
    }
    if (is_known && has_its_children(field))
        return g_steal_pointer(&field);
    fail(error, ERROR_UNSUPPORTED, "%s: rowfs has no column for the Arrow type '%s'; cast it first",
         name, values->format);
    return NULL;
}

ArrowField *arrow_field_new(const struct ArrowSchema *schema, GError **error)
{
    return parse(schema, 0, error);
}

bool arrow_field_bind(ArrowField *field, const struct ArrowArray *array, GError **error)
{
    if (field->index)
        field->index->array = array;
    field->array = field->index ? array->dictionary : array;
    if (!field->array || field->array->n_children != field->children->len)
        return fail(error, ERROR_INVALID, "%s: a batch does not match the stream's schema",
                    field->name);
    for (guint i = 0; i < field->children->len; i++)
        if (!arrow_field_bind(arrow_child(field, i), field->array->children[i], error))
            return false;
    return true;
}
