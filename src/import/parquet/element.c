/* element.c - reads one schema element, and the annotations that give its type a meaning. */
#include "import/parquet/element.h"

#include "import/parquet/bounds.h"

/* By ConvertedType. */
static const Type converted_types[] = {
    [0] = {.logical = LOGICAL_TEXT},
    [1] = {.logical = LOGICAL_MAP},
    [2] = {.logical = LOGICAL_MAP},
    [3] = {.logical = LOGICAL_LIST},
    [4] = {.logical = LOGICAL_TEXT},
    [5] = {.logical = LOGICAL_DECIMAL},
    [6] = {.logical = LOGICAL_DATE},
    [7] = {.logical = LOGICAL_TIME, .scale = 3},
    [8] = {.logical = LOGICAL_TIME, .scale = 6},
    [9] = {.logical = LOGICAL_TIMESTAMP, .scale = 3, .is_utc = true},
    [10] = {.logical = LOGICAL_TIMESTAMP, .scale = 6, .is_utc = true},
    [11] = {.logical = LOGICAL_UNSIGNED},
    [12] = {.logical = LOGICAL_UNSIGNED},
    [13] = {.logical = LOGICAL_UNSIGNED},
    [14] = {.logical = LOGICAL_UNSIGNED},
    [19] = {.logical = LOGICAL_JSON},
    [21] = {.logical = LOGICAL_INTERVAL},
};

/* By the field of the LogicalType union. */
static const Logical logical_types[] = {
    [1] = LOGICAL_TEXT,      [2] = LOGICAL_MAP,   [3] = LOGICAL_LIST,  [4] = LOGICAL_TEXT,
    [5] = LOGICAL_DECIMAL,   [6] = LOGICAL_DATE,  [7] = LOGICAL_TIME,  [8] = LOGICAL_TIMESTAMP,
    [10] = LOGICAL_UNSIGNED, [11] = LOGICAL_NULL, [12] = LOGICAL_JSON, [14] = LOGICAL_UUID,
    [15] = LOGICAL_FLOAT16,
};

/* Milliseconds, microseconds or nanoseconds. */
static void read_time_unit(Thrift *value, Type *type)
{
    for (Thrift unit = thrift_struct(value); thrift_next(&unit);)
        if (unit.id >= 1 && unit.id <= 3)
            type->scale = 3 * unit.id;
}

static void read_parameters(Thrift *value, Type *type)
{
    bool is_time = type->logical == LOGICAL_TIME || type->logical == LOGICAL_TIMESTAMP;
    for (Thrift field = thrift_struct(value); thrift_next(&field);) {
        if (type->logical == LOGICAL_DECIMAL && field.id == 1)
            type->scale = thrift_size(&field);
        else if (type->logical == LOGICAL_UNSIGNED && field.id == 2 && thrift_bool(&field))
            type->logical = LOGICAL_NONE;
        else if (is_time && field.id == 1)
            type->is_utc = thrift_bool(&field);
        else if (is_time && field.id == 2)
            read_time_unit(&field, type);
    }
}

static Type read_logical_type(Thrift *value)
{
    Type type = {};
    for (Thrift field = thrift_struct(value); thrift_next(&field);) {
        if ((size_t)field.id < G_N_ELEMENTS(logical_types)) {
            type = (Type){.logical = logical_types[field.id]};
            read_parameters(&field, &type);
        }
    }
    return type;
}

static bool annotation_suits(const Type *type)
{
    bool is_integer = type->physical == PHYSICAL_INT32 || type->physical == PHYSICAL_INT64;
    bool is_bytes = type->physical >= PHYSICAL_BYTE_ARRAY;
    switch (type->logical) {
    case LOGICAL_NULL:
        return true;
    case LOGICAL_TEXT:
    case LOGICAL_JSON:
        return is_bytes;
    case LOGICAL_UNSIGNED:
        return is_integer;
    case LOGICAL_DECIMAL:
        return (is_integer || is_bytes) && type->scale <= MAX_DECIMAL_SCALE;
    case LOGICAL_DATE:
        return type->physical == PHYSICAL_INT32;
    case LOGICAL_TIME:
    case LOGICAL_TIMESTAMP:
        return is_integer && type->scale > 0;
    case LOGICAL_INTERVAL:
        return is_bytes && type->width == 12;
    case LOGICAL_UUID:
        return is_bytes && type->width == 16;
    case LOGICAL_FLOAT16:
        return is_bytes && type->width == 2;
    default:
        return false;
    }
}

static void set_physical(PageStream *stream, Type *type, uint32_t physical, int64_t length)
{
    static const uint32_t widths[] = {1, 4, 8, 12, 4, 8, 0};
    if (physical < G_N_ELEMENTS(widths))
        type->width = widths[physical];
    else if (physical == PHYSICAL_FIXED_BYTES && length > 0 && length <= INT32_MAX)
        type->width = length;
    else
        page_stream_fail(stream, "a column has no valid type");
    type->physical = physical;
    if (!annotation_suits(type))
        type->logical = LOGICAL_NONE;
}

Element element_read(Thrift *value)
{
    Element element = {};
    uint32_t physical = 0;
    int64_t length = 0;
    uint64_t converted = UINT64_MAX;
    int64_t scale = 0;

    for (Thrift field = thrift_struct(value); thrift_next(&field);) {
        if (field.id == 1) {
            element.has_type = true;
            physical = thrift_size(&field);
        } else if (field.id == 2) {
            length = thrift_integer(&field);
        } else if (field.id == 3) {
            element.repetition = thrift_size(&field);
        } else if (field.id == 4 && !element.name) {
            element.name = thrift_string(&field, MAX_NAME_SIZE);
        } else if (field.id == 5) {
            element.child_count = thrift_size(&field);
        } else if (field.id == 6) {
            converted = thrift_integer(&field);
        } else if (field.id == 7) {
            scale = thrift_integer(&field);
        } else if (field.id == 10) {
            element.type = read_logical_type(&field);
        }
    }

    if (element.type.logical == LOGICAL_NONE && converted < G_N_ELEMENTS(converted_types)) {
        element.type = converted_types[converted];
        if (element.type.logical == LOGICAL_DECIMAL)
            element.type.scale = scale;
    }
    if (element.has_type && element.child_count == 0)
        set_physical(value->stream, &element.type, physical, length);
    if (!element.name)
        page_stream_fail(value->stream, "a column's name is missing, or passes the limit of 1 KiB");
    if (element.repetition > REPETITION_REPEATED)
        page_stream_fail(value->stream, "a column is neither required, optional nor repeated");
    return element;
}
