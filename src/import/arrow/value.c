/* value.c - the reading half of field.h. */
#include "import/arrow/field.h"

#include "import/parquet/logical.h"

#include <string.h>

/* Text or binary of up to 12 bytes lies where the last three members do. */
typedef struct {
    int32_t size;
    int32_t prefix, buffer, offset;
} View;

static bool bit_at(const uint8_t *bits, int64_t position)
{
    return bits[position / 8] >> position % 8 & 1;
}

static int64_t integer_at(const ArrowField *field, int buffer, int64_t position)
{
    uint64_t bits = 0;
    memcpy(&bits, (const uint8_t *)field->array->buffers[buffer] + position * field->width,
           field->width);
    bits = GUINT64_FROM_LE(bits);
    unsigned spare = 64 - 8 * field->width;
    return field->storage == STORED_UNSIGNED ? (int64_t)bits : (int64_t)(bits << spare) >> spare;
}

int64_t arrow_locate(const ArrowField *field, int64_t index)
{
    if (field->index && (index = arrow_locate(field->index, index)) >= 0)
        index = integer_at(field->index, 1, index);
    if (index < 0 || field->type.logical == LOGICAL_NULL)
        return -1;
    const struct ArrowArray *array = field->array;
    int64_t position = array->offset + index;
    return array->null_count == 0 || !array->buffers[0] || bit_at(array->buffers[0], position)
               ? position
               : -1;
}

ArrowElements arrow_elements(const ArrowField *list, int64_t position)
{
    if (list->storage == STORED_FIXED)
        return (ArrowElements){position * list->width, list->width};
    int64_t first = integer_at(list, 1, position);
    return (ArrowElements){first, list->storage == STORED_BY_VIEWS
                                      ? integer_at(list, 2, position)
                                      : integer_at(list, 1, position + 1) - first};
}

static const uint8_t *bytes_at(const ArrowField *field, int64_t position, size_t *size)
{
    const uint8_t *const *buffers = (const uint8_t *const *)field->array->buffers;
    if (field->storage == STORED_BY_VIEWS) {
        const uint8_t *start = buffers[1] + position * sizeof(View);
        View view;
        memcpy(&view, start, sizeof view);
        *size = (size_t)view.size;
        return *size <= sizeof view - sizeof view.size ? start + sizeof view.size
                                                       : buffers[2 + view.buffer] + view.offset;
    }
    ArrowElements range = arrow_elements(field, position);
    *size = (size_t)range.count;
    return *size ? buffers[field->storage == STORED_FIXED ? 1 : 2] + range.first
                 : (const uint8_t *)"";
}

Value arrow_scalar(const ArrowField *field, int64_t position, GString *buffer)
{
    if (position < 0)
        return (Value){};
    if (field->storage == STORED_AS_BITS)
        return value_integer(bit_at(field->array->buffers[1], position));

    if (field->storage >= STORED_FIXED) {
        size_t size;
        const uint8_t *bytes = bytes_at(field, position, &size);
        return field->kind == ARROW_BINARY || arrow_is_text(field)
                   ? value_text((const char *)bytes, size)
                   : logical_value(&field->type, bytes, size, buffer);
    }

    int64_t number = integer_at(field, 1, position);
    if (field->type.logical == LOGICAL_NONE || !buffer)
        return value_integer(number);
    uint64_t bits = GUINT64_TO_LE((uint64_t)(number / MAX(field->divisor, 1)) *
                                  (uint64_t)MAX(field->multiplier, 1));
    return logical_value(&field->type, (const uint8_t *)&bits, sizeof bits, buffer);
}

bool arrow_floats(const ArrowField *list, int64_t position, uint32_t width, float *out)
{
    const ArrowField *element = arrow_child(list, 0);
    ArrowElements elements = arrow_elements(list, position);
    if (elements.count != width)
        return false;
    for (uint32_t i = 0; element->array->null_count != 0 && i < width; i++)
        if (arrow_locate(element, elements.first + i) < 0)
            return false;
    size_t size;
    if (out)
        logical_floats(&element->type,
                       bytes_at(element, element->array->offset + elements.first, &size), width,
                       out);
    return true;
}
