/* values.c - has a decoder for each encoding of a page's values. */
#include "import/parquet/values.h"

#include "import/parquet/bounds.h"
#include "read/codec/varint.h"

#define LENGTH_SIZE sizeof(uint32_t)

static bool ran_out(GError **error)
{
    return fail(error, ERROR_INVALID, "it has fewer values than its levels say");
}

void decoding_hold(const Decoding *decoding, uint64_t count)
{
    for (size_t size = 0; count > 0 && page_stream_require(decoding->stream, count);
         count -= size) {
        uint8_t part[16 * KIB];
        size = MIN(count, sizeof part);
        page_stream_read(decoding->stream, size, part);
        scratch_write(decoding->held, part, size);
    }
}

static bool read_plain(const Decoding *decoding, GError **error)
{
    uint32_t width = decoding->leaf->type.width;
    BinarySizes sizes = {.suffix = width > 0 ? width : page_stream_u32(decoding->stream)};
    return binary_read(decoding->binary, decoding->leaf, sizes, error);
}

static bool put_plain(Values *values, Levels levels, GError **error)
{
    triplets_put(values->decoding->triplets, levels);
    return read_plain(values->decoding, error);
}

static bool put_numbers(Values *values, Levels levels, uint32_t count, GError **error)
{
    const Decoding *decoding = values->decoding;
    size_t width = decoding->leaf->type.width;
    uint64_t offset = values->start + values->index * width;
    if (offset + count * width > values->end)
        return ran_out(error);
    triplets_put_run(decoding->triplets, levels, count, values->held + offset, width);
    values->index += count;
    return true;
}

static bool put_number(Values *values, Levels levels, GError **error)
{
    return put_numbers(values, levels, 1, error);
}

static bool put_boolean(Values *values, Levels levels, GError **error)
{
    uint32_t number = 0;
    if (!runs_next(&values->runs, &number))
        return ran_out(error);
    uint8_t truth = number != 0;
    triplets_put(values->decoding->triplets, levels);
    triplets_put_value(values->decoding->triplets, values->decoding->leaf, &truth, 1);
    return true;
}

static bool put_from_dictionary(Values *values, Levels levels, GError **error)
{
    const GArray *dictionary = values->decoding->dictionary;
    uint32_t index = 0;
    if (!runs_next(&values->runs, &index))
        return ran_out(error);
    if (index >= dictionary->len)
        return fail(error, ERROR_INVALID, "it asks for value %u of a dictionary of %u", index,
                    dictionary->len);
    triplets_put_shared(values->decoding->triplets, levels,
                        g_array_index(dictionary, uint64_t, index));
    return true;
}

/* The page has every value's first byte, then every second byte, and so on. */
static bool put_split(Values *values, Levels levels, GError **error)
{
    const Decoding *decoding = values->decoding;
    size_t width = decoding->leaf->type.width;
    uint64_t count = (values->end - values->start) / width;
    if (values->index == count)
        return ran_out(error);

    uint8_t small[16];
    g_autofree uint8_t *large = width > sizeof small ? g_malloc(width) : NULL;
    uint8_t *value = large ? large : small;
    const uint8_t *first = values->held + values->start + values->index++;
    for (size_t i = 0; i < width; i++)
        value[i] = first[i * count];
    triplets_put(decoding->triplets, levels);
    return binary_put(decoding->binary, decoding->leaf, value, width, error);
}

/* 0 past the end. */
static uint32_t held_length(const Values *values, uint64_t start, uint64_t end, uint64_t index)
{
    uint64_t offset = start + index * LENGTH_SIZE;
    return offset < end ? little_endian(values->held + offset, LENGTH_SIZE) : 0;
}

static bool put_with_lengths(Values *values, Levels levels, GError **error)
{
    const Decoding *decoding = values->decoding;
    uint64_t index = values->index++;
    if (values->middle + index * LENGTH_SIZE >= values->end)
        return ran_out(error);
    BinarySizes sizes = {
        .prefix = held_length(values, values->start, values->middle, index),
        .suffix = held_length(values, values->middle, values->end, index),
        .next_prefix = held_length(values, values->start, values->middle, index + 1),
    };
    if (sizes.prefix > values->last_length)
        return fail(error, ERROR_INVALID, "a value's prefix is longer than the value before it");

    /* A repeat has no bytes in the page, but the descriptor of the value that it repeats will do.
     */
    if (sizes.prefix > 0 && sizes.prefix == values->last_length && sizes.suffix == 0) {
        triplets_put_shared(decoding->triplets, levels, values->last_value);
        return true;
    }
    triplets_put(decoding->triplets, levels);
    values->last_value = scratch_size(decoding->triplets);
    values->last_length = (uint64_t)sizes.prefix + sizes.suffix;
    return binary_read(decoding->binary, decoding->leaf, sizes, error);
}

bool values_put(Values *values, Levels levels, uint32_t count, GError **error)
{
    /* An embedding is hundreds of numbers a row, which are best not handled one by one. */
    if (values->put == put_number)
        return put_numbers(values, levels, count, error);
    for (uint32_t i = 0; i < count; i++)
        if (!values->put(values, levels, error))
            return false;
    return true;
}

static void add_to_dictionary(const Decoding *decoding)
{
    uint64_t value = scratch_size(decoding->triplets);
    g_array_append_val(decoding->dictionary, value);
}

/* Numbers are read many at a time: a decoder's cost is by the call. */
static bool read_dictionary_numbers(const Decoding *decoding, uint32_t count, GError **error)
{
    size_t width = decoding->leaf->type.width;
    for (size_t taken = 0; count > 0 && page_stream_check(decoding->stream, NULL); count -= taken) {
        uint8_t part[16 * KIB];
        taken = MIN(count, sizeof part / width);
        page_stream_read(decoding->stream, taken * width, part);
        for (size_t i = 0; i < taken; i++) {
            add_to_dictionary(decoding);
            triplets_put_value(decoding->triplets, decoding->leaf, part + i * width, width);
        }
    }
    return page_stream_check(decoding->stream, error);
}

bool values_read_dictionary(const Decoding *decoding, const PageHeader *header, GError **error)
{
    if (decoding->leaf->type.physical == PHYSICAL_BOOLEAN ||
        (header->encoding != ENCODING_PLAIN && header->encoding != ENCODING_PLAIN_DICTIONARY))
        return fail(error, ERROR_UNSUPPORTED, "its dictionary has an unknown encoding");
    if (header->count > MAX_DICTIONARY_VALUES)
        return fail(error, ERROR_UNSUPPORTED, "its dictionary has more than %d values",
                    MAX_DICTIONARY_VALUES);
    if (decoding->dictionary->len > 0)
        return fail(error, ERROR_INVALID, "it is a second dictionary");
    if (decoding->leaf->type.physical < PHYSICAL_BYTE_ARRAY)
        return read_dictionary_numbers(decoding, header->count, error);

    for (uint32_t i = 0; i < header->count; i++) {
        add_to_dictionary(decoding);
        if (!read_plain(decoding, error))
            return false;
    }
    return true;
}

static bool is_dictionary(Encoding encoding)
{
    return encoding == ENCODING_PLAIN_DICTIONARY || encoding == ENCODING_RLE_DICTIONARY;
}

/* Leaves `put` unset if the encoding is not one for the type. */
static void choose_decoder(Values *values, const Type *type)
{
    Encoding encoding = values->encoding;
    bool is_bytes = type->physical >= PHYSICAL_BYTE_ARRAY;
    bool is_integer = type->physical == PHYSICAL_INT32 || type->physical == PHYSICAL_INT64;

    if (type->physical == PHYSICAL_BOOLEAN)
        values->put = encoding == ENCODING_PLAIN || encoding == ENCODING_RLE ? put_boolean : NULL;
    else if (is_dictionary(encoding))
        values->put = put_from_dictionary;
    else if (encoding == ENCODING_PLAIN)
        values->put = is_bytes ? put_plain : put_number;
    else if (encoding == ENCODING_DELTA_BINARY_PACKED && is_integer)
        values->put = put_number;
    else if (encoding == ENCODING_DELTA_LENGTH_BYTE_ARRAY || encoding == ENCODING_DELTA_BYTE_ARRAY)
        values->put = is_bytes ? put_with_lengths : NULL;
    else if (encoding == ENCODING_BYTE_STREAM_SPLIT && type->width > 0)
        values->put = type->width <= MAX_VALUE_SIZE ? put_split : NULL;
}

bool values_hold(Values *values, const Decoding *decoding, const PageHeader *header, GError **error)
{
    PageStream *stream = decoding->stream;
    Scratch *held = decoding->held;
    const Type *type = &decoding->leaf->type;
    *values = (Values){.decoding = decoding, .encoding = header->encoding};
    choose_decoder(values, type);
    if (!values->put)
        return fail(error, ERROR_UNSUPPORTED,
                    "encoding %u is not supported for this type; rewrite the column as PLAIN",
                    header->encoding);

    /* A page of nulls may end before either of these. */
    if (is_dictionary(header->encoding) && page_stream_left(stream) > 0)
        values->bit_width = page_stream_byte(stream);
    if (header->encoding == ENCODING_RLE && page_stream_left(stream) > 0)
        page_stream_skip(stream, LENGTH_SIZE);
    if (values->bit_width > 32)
        page_stream_fail(stream, "its dictionary indices are wider than 32 bits");

    values->start = scratch_size(held);
    if (header->encoding == ENCODING_DELTA_BYTE_ARRAY)
        deltas_decode(stream, header->count, LENGTH_SIZE, held);
    values->middle = scratch_size(held);
    if (values->put == put_with_lengths)
        deltas_decode(stream, header->count, LENGTH_SIZE, held);
    else if (header->encoding == ENCODING_DELTA_BINARY_PACKED)
        deltas_decode(stream, header->count, type->width, held);
    else if (values->put != put_plain)
        decoding_hold(decoding, page_stream_left(stream));
    values->end = scratch_size(held);
    return page_stream_check(stream, error);
}

void values_start(Values *values, const uint8_t *held)
{
    const uint8_t *bytes = held + values->start;
    size_t size = values->end - values->start;
    values->held = held;
    if (is_dictionary(values->encoding))
        values->runs = runs_hybrid(bytes, size, values->bit_width);
    else if (values->encoding == ENCODING_RLE)
        values->runs = runs_hybrid(bytes, size, 1);
    else if (values->put == put_boolean)
        values->runs = runs_packed(bytes, size, 1, false);
}
