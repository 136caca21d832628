/* arrow_schema.c - parses the format strings and metadata of Arrow's C data interface. */
#include "import/arrow/arrow_schema.h"

#include "import/columns/bounds.h"
#include "import/columns/features.h"

#include <string.h>

#define MILLISECONDS_PER_DAY 86400000

/* What a format string says. */
typedef struct {
    FieldKind kind;
    ArrowStorage storage;
    uint32_t width;
    Type type;
    int64_t multiplier, divisor;
} ArrowType;

#define INTEGER(storage, width, ...)       \
    {                                      \
        FIELD_LEAF, storage, width,        \
        {                                  \
            PHYSICAL_INT64, 8, __VA_ARGS__ \
        }                                  \
    }
#define BYTES(storage, width, logical)      \
    {                                       \
        FIELD_LEAF, storage, width,         \
        {                                   \
            PHYSICAL_BYTE_ARRAY, 0, logical \
        }                                   \
    }

/* A format that ends in a colon has parameters. */
static const struct {
    const char *format;
    ArrowType type;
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
    {"e", {FIELD_LEAF, STORED_FIXED, 2, {PHYSICAL_FIXED_BYTES, 2, LOGICAL_FLOAT16}}},
    {"f", {FIELD_LEAF, STORED_FIXED, 4, {PHYSICAL_FLOAT, 4}}},
    {"g", {FIELD_LEAF, STORED_FIXED, 8, {PHYSICAL_DOUBLE, 8}}},
    {"d:", {FIELD_LEAF, STORED_FIXED, 16, {PHYSICAL_INT64, 0, LOGICAL_DECIMAL}}},
    {"u", BYTES(STORED_BY_OFFSETS, 4, LOGICAL_TEXT)},
    {"U", BYTES(STORED_BY_OFFSETS, 8, LOGICAL_TEXT)},
    {"vu", BYTES(STORED_BY_VIEWS, 0, LOGICAL_TEXT)},
    {"z", BYTES(STORED_BY_OFFSETS, 4, LOGICAL_NONE)},
    {"Z", BYTES(STORED_BY_OFFSETS, 8, LOGICAL_NONE)},
    {"vz", BYTES(STORED_BY_VIEWS, 0, LOGICAL_NONE)},
    {"w:", BYTES(STORED_FIXED, 0, LOGICAL_NONE)},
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
    {"+s", {FIELD_STRUCT}},
    {"+l", {FIELD_LIST, STORED_BY_OFFSETS, 4}},
    {"+L", {FIELD_LIST, STORED_BY_OFFSETS, 8}},
    {"+vl", {FIELD_LIST, STORED_BY_VIEWS, 4}},
    {"+vL", {FIELD_LIST, STORED_BY_VIEWS, 8}},
    {"+w:", {FIELD_LIST, STORED_FIXED}},
    {"+m", {FIELD_MAP, STORED_BY_OFFSETS, 4}},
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
static bool read_decimal(ArrowType *field, const char *parameters)
{
    g_auto(GStrv) parts = g_strsplit(parameters, ",", 3);
    uint32_t bits = 128;
    if (!parts[0] || !read_number(parts[1], MAX_DECIMAL_SCALE, &field->type.scale) ||
        (parts[2] && !read_number(parts[2], MAX_DECIMAL_SIZE * 8, &bits)))
        return false;
    field->width = bits / 8;
    return true;
}

static bool read_parameters(ArrowType *field, const char *parameters)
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

static bool read_format(ArrowType *field, const char *format)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        size_t length = strlen(formats[i].format);
        if (strncmp(format, formats[i].format, length) == 0 &&
            (format[length] == '\0' || format[length - 1] == ':')) {
            *field = formats[i].type;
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

/* Metadata is a count, and that many keys and values, each after its size. */
static Value find_metadata(const char *metadata, const char *key)
{
    for (int32_t left = metadata ? take_int32(&metadata) : 0; left > 0; left--) {
        Value texts[2];
        for (size_t i = 0; i < 2; metadata += texts[i++].size) {
            size_t size = (size_t)take_int32(&metadata);
            texts[i] = value_text(metadata, size);
        }
        if (scalar_is(&texts[0], key))
            return texts[1];
    }
    return (Value){};
}

static const struct ArrowSchema *values_of(const struct ArrowSchema *schema)
{
    return schema->dictionary ? schema->dictionary : schema;
}

static bool read_type(const struct ArrowSchema *schema, ArrowType *type, ArrowType *index)
{
    const struct ArrowSchema *values = values_of(schema);
    if (values->dictionary || !read_format(type, values->format) ||
        (schema->dictionary && !read_format(index, schema->format)))
        return false;
    Value extension = find_metadata(schema->metadata, "ARROW:extension:name");
    if (g_str_equal(values->format, "w:16") && scalar_is(&extension, "arrow.uuid"))
        type->type.logical = LOGICAL_UUID;
    if (type->kind != FIELD_STRUCT && values->n_children != (type->kind >= FIELD_LIST))
        return false;

    ArrowType key;
    const struct ArrowSchema *entry = type->kind == FIELD_MAP ? values->children[0] : NULL;
    return !entry ||
           (g_str_equal(entry->format, "+s") && entry->n_children == 2 &&
            read_format(&key, values_of(entry->children[0])->format) && key.kind == FIELD_LEAF);
}

/* Sets `*added` even after a failure, unless nothing was added. */
static bool add_field(const struct ArrowSchema *schema, Field *parent, unsigned depth,
                      Field **added, GError **error)
{
    const char *name = schema->name ? schema->name : "";
    const struct ArrowSchema *values = values_of(schema);
    ArrowType type, index = {};
    if (depth > MAX_NESTING)
        return fail(error, ERROR_UNSUPPORTED, "%s: nested more than %d deep", name, MAX_NESTING);
    if (!read_type(schema, &type, &index))
        return fail(error, ERROR_UNSUPPORTED,
                    "%s: rowfs has no column for the Arrow type '%s'; cast it first", name,
                    values->format);

    ArrowField *arrow = field_new(sizeof *arrow, parent, type.kind, name);
    *arrow = (ArrowField){arrow->field,
                          {type.storage, type.width},
                          {index.storage, index.width},
                          type.multiplier,
                          type.divisor};
    Field *field = *added = &arrow->field;
    if (type.kind == FIELD_LEAF)
        field_set_type(field, &type.type);
    if (type.kind == FIELD_LIST && type.storage == STORED_FIXED && !values->children[0]->dictionary)
        field->length = type.width;

    /* A map's key and value lie in a struct, which gets no field. */
    if (type.kind == FIELD_MAP)
        values = values->children[0];
    for (int64_t i = 0; i < values->n_children; i++) {
        if (!add_field(values->children[i], field, depth + 1, &(Field *){}, error)) {
            if (parent)
                g_prefix_error(error, "%s.", name);
            return false;
        }
    }
    return true;
}

Field *arrow_schema_read(const struct ArrowSchema *schema, GError **error)
{
    g_autoptr(Field) root = NULL;
    if (!add_field(schema, NULL, 0, &root, error))
        return NULL;
    Value features = find_metadata(schema->metadata, "huggingface");
    if (features.size > 0 && !features_name_classes(root, features.bytes, features.size))
        g_message("the Arrow schema's Hugging Face metadata is not JSON, so its class labels have "
                  "no names");
    return g_steal_pointer(&root);
}

bool arrow_schema_bind(Field *field, const struct ArrowArray *array, GError **error)
{
    ArrowField *arrow = (ArrowField *)field;
    arrow->indices.array = array;
    if (arrow->indices.storage != STORED_NOWHERE)
        array = array->dictionary;
    arrow->values.array = array;
    if (array && field->kind == FIELD_MAP)
        array = array->n_children == 1 ? array->children[0] : NULL;
    if (!array || array->n_children != field->children->len)
        return fail(error, ERROR_INVALID, "%s: a batch does not match the stream's schema",
                    field->name);
    for (guint i = 0; i < field->children->len; i++)
        if (!arrow_schema_bind(field_child(field, i), array->children[i], error))
            return false;
    return true;
}
