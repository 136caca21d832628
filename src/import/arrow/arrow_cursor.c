/* arrow_cursor.c - implements cursor.h on Arrow's buffers. */
#include "import/arrow/arrow_cursor.h"

#include "import/arrow/arrow_schema.h"
#include "import/columns/bounds.h"
#include "import/scan/ext.h"

#include <string.h>

typedef struct {
    Cursor cursor;
    int64_t next;  /* among the rows, or the elements of the nearest list around it */
    int64_t count; /* of the elements of a list that has been entered */
} ArrowCursor;

/* Text or binary of up to 12 bytes lies where the last three members do. */
typedef struct {
    int32_t size;
    int32_t prefix, buffer, offset;
} View;

typedef struct {
    int64_t first, count;
} Elements;

static const ArrowField *arrow_field(const Field *field)
{
    return (const ArrowField *)field;
}

static ArrowCursor *state_of(Cursor *cursor)
{
    return (ArrowCursor *)cursor;
}

static bool bit_at(const uint8_t *bits, int64_t position)
{
    return bits[position / 8] >> position % 8 & 1;
}

static int64_t integer_at(const ArrowLayout *layout, int buffer, int64_t position)
{
    uint64_t bits = 0;
    memcpy(&bits, (const uint8_t *)layout->array->buffers[buffer] + position * layout->width,
           layout->width);
    bits = GUINT64_FROM_LE(bits);
    unsigned spare = 64 - 8 * layout->width;
    return layout->storage == STORED_UNSIGNED ? (int64_t)bits : (int64_t)(bits << spare) >> spare;
}

/* The position of a value in its array's buffers, or -1 if it is null or `index` is negative. */
static int64_t position_in(const struct ArrowArray *array, int64_t index)
{
    int64_t position = array->offset + index;
    return index >= 0 && (array->null_count == 0 || !array->buffers[0] ||
                          bit_at(array->buffers[0], position))
               ? position
               : -1;
}

/* The same, through the structs above the field and its dictionary. `index` is as a cursor's. */
static int64_t locate(const Field *field, int64_t index)
{
    const ArrowField *arrow = arrow_field(field);
    if (field_is_null(field))
        return -1;
    if (field->parent && field->parent->kind == FIELD_STRUCT)
        index = locate(field->parent, index);
    if (arrow->indices.storage != STORED_NOWHERE &&
        (index = position_in(arrow->indices.array, index)) >= 0)
        index = integer_at(&arrow->indices, 1, index);
    return position_in(arrow->values.array, index);
}

static Elements elements_at(const ArrowLayout *list, int64_t position)
{
    if (list->storage == STORED_FIXED)
        return (Elements){position * list->width, list->width};
    int64_t first = integer_at(list, 1, position);
    return (Elements){first, list->storage == STORED_BY_VIEWS
                                 ? integer_at(list, 2, position)
                                 : integer_at(list, 1, position + 1) - first};
}

static const uint8_t *bytes_at(const ArrowLayout *layout, int64_t position, size_t *size)
{
    const uint8_t *const *buffers = (const uint8_t *const *)layout->array->buffers;
    if (layout->storage == STORED_BY_VIEWS) {
        const uint8_t *start = buffers[1] + position * sizeof(View);
        View view;
        memcpy(&view, start, sizeof view);
        *size = (size_t)view.size;
        return *size <= sizeof view - sizeof view.size ? start + sizeof view.size
                                                       : buffers[2 + view.buffer] + view.offset;
    }
    Elements range = elements_at(layout, position);
    *size = (size_t)range.count;
    return *size ? buffers[layout->storage == STORED_FIXED ? 1 : 2] + range.first
                 : (const uint8_t *)"";
}

static void start(Cursor *cursor, const void *)
{
    state_of(cursor)->next = 0;
}

static bool enter(Cursor *cursor)
{
    const ArrowLayout *layout = &arrow_field(cursor->field)->values;
    Elements inner = {state_of(cursor)->next++};
    int64_t position = locate(cursor->field, inner.first);
    if (position < 0)
        return false;
    if (cursor->field->kind != FIELD_STRUCT)
        inner = elements_at(layout, position);
    if (cursor->field->kind == FIELD_MAP)
        inner.first += layout->array->children[0]->offset;
    state_of(cursor)->count = inner.count;
    for (size_t i = 0; i < cursor->child_count; i++)
        state_of(cursor->children[i])->next = inner.first;
    return true;
}

static bool has_element(Cursor *list, size_t index)
{
    return (int64_t)index < state_of(list)->count;
}

static Value read_scalar(Cursor *leaf, GString *buffer)
{
    const Type *type = &leaf->field->type;
    const ArrowField *arrow = arrow_field(leaf->field);
    int64_t position = locate(leaf->field, state_of(leaf)->next++);
    if (position < 0)
        return (Value){};
    if (arrow->values.storage == STORED_AS_BITS)
        return value_integer(bit_at(arrow->values.array->buffers[1], position));
    if (arrow->values.storage >= STORED_FIXED) {
        size_t size;
        const uint8_t *bytes = bytes_at(&arrow->values, position, &size);
        return scalar_decode(type, bytes, size, buffer);
    }

    int64_t number = integer_at(&arrow->values, 1, position);
    if (type->logical == LOGICAL_NONE)
        return value_integer(number);
    uint64_t bits = GUINT64_TO_LE((uint64_t)(number / MAX(arrow->divisor, 1)) *
                                  (uint64_t)MAX(arrow->multiplier, 1));
    return scalar_decode(type, (const uint8_t *)&bits, sizeof bits, buffer);
}

static Value read_blob(Cursor *leaf, BlobValue *blob)
{
    int64_t position = locate(leaf->field, state_of(leaf)->next++);
    if (position < 0)
        return (Value){};
    size_t size;
    const uint8_t *bytes = bytes_at(&arrow_field(leaf->field)->values, position, &size);
    *blob = (BlobValue){{size, g_bytes_new_static(bytes, size)},
                        ext_from_bytes(bytes, MIN(size, EXT_SNIFF_BYTES))};
    return value_blobs(blob, 1);
}

static uint32_t read_floats(Cursor *list, GString *floats)
{
    const ArrowField *element = arrow_field(cursor_element(list)->field);
    const struct ArrowArray *array = element->values.array;
    int64_t position = locate(list->field, state_of(list)->next);
    if (position < 0 || element->indices.storage != STORED_NOWHERE)
        return 0;
    Elements elements = elements_at(&arrow_field(list->field)->values, position);
    if (elements.count < 1 || elements.count > MAX_VECTOR_WIDTH)
        return 0;
    for (int64_t i = 0; array->null_count != 0 && i < elements.count; i++)
        if (position_in(array, elements.first + i) < 0)
            return 0;

    const uint8_t *bytes = bytes_at(&element->values, array->offset + elements.first, &(size_t){});
    if (floats)
        scalar_append_floats(floats, &element->field.type, bytes, elements.count);
    state_of(list)->next++;
    return (uint32_t)elements.count;
}

const CursorMethods arrow_cursors = {
    sizeof(ArrowCursor), start, enter, has_element, read_scalar, read_blob, read_floats,
};
