/* Snappy's ranges, against libsnappy. The input picks a value, and then spells the stream: as it
 * is, or in steps that each repeat an element, so that a few bytes reach across many blocks. */
#include "fuzz.h"

#include "base/units.h"
#include "read/codec/decoder.h"
#include "read/codec/varint.h"

#include <snappy-c.h>

#define MAX_DECODED (600 * KIB)
#define MAX_LITERAL (128 * KIB)

typedef struct {
    GByteArray *elements;
    uint64_t decoded;
} Spelling;

static void put_number(GByteArray *bytes, uint64_t number, size_t size)
{
    g_byte_array_append(bytes, (const uint8_t *)&(uint64_t){GUINT64_TO_LE(number)}, size);
}

static const uint8_t *noise(void)
{
    static uint8_t bytes[2 * MAX_LITERAL];
    static size_t made;
    for (; made < sizeof bytes; made++)
        bytes[made] = (uint8_t)(made * made / 251);
    return bytes;
}

static void put_literal(Spelling *spelling, size_t length)
{
    GByteArray *elements = spelling->elements;
    size_t size = length <= 60 ? 0 : (g_bit_storage(length - 1) + 7) / 8;
    put_number(elements, (size ? 59 + size : length - 1) << 2 | (length - 1) << 8, 1 + size);
    g_byte_array_append(elements, noise() + elements->len % MAX_LITERAL, length);
    spelling->decoded += length;
}

static void put_copy(Spelling *spelling, size_t length, uint64_t distance)
{
    if (length >= 4 && length < 12 && distance < 2048)
        put_number(spelling->elements, 1 | (length - 4) << 2 | distance >> 8 << 5 | distance << 8,
                   2);
    else if (distance <= UINT16_MAX)
        put_number(spelling->elements, 2 | (length - 1) << 2 | distance << 8, 3);
    else
        put_number(spelling->elements, 3 | (length - 1) << 2 | distance << 8, 5);
    spelling->decoded += length;
}

static GByteArray *spell(Bytes input)
{
    Spelling spelling = {g_byte_array_new()};
    while (input.left > 0) {
        uint64_t kind = take_number(&input, 1);
        uint64_t number = take_number(&input, 3);
        for (uint64_t repeats = take_number(&input, 1) + 1;
             repeats > 0 && spelling.decoded < MAX_DECODED && spelling.elements->len < MAX_DECODED;
             repeats--) {
            if (kind % 4 == 0 || spelling.decoded == 0)
                put_literal(&spelling, number % MAX_LITERAL + 1);
            else
                put_copy(&spelling, kind / 4 + 1, number % spelling.decoded + 1);
        }
    }
    uint8_t size[VARINT_MAX_BYTES];
    return g_byte_array_prepend(spelling.elements, size, varint_put(size, spelling.decoded) - size);
}

typedef struct {
    Bytes stream, rest;
    size_t step;
} SequentialReader;

static bool pull(void *data, const uint8_t **bytes, size_t *count, GError **)
{
    SequentialReader *feed = data;
    Bytes part = take_bytes(&feed->rest, feed->step);
    *bytes = part.next;
    *count = part.left;
    return true;
}

static void seek(void *data, uint64_t position)
{
    SequentialReader *feed = data;
    feed->rest = feed->stream;
    take_bytes(&feed->rest, position);
}

typedef struct {
    size_t step;          /* how much of the stream comes at a time */
    size_t start, length; /* of the value */
    size_t offset, count; /* of a read within it */
} Choice;

static void check_read(const Descriptor *value, const uint8_t *expected, size_t offset,
                       size_t count)
{
    g_autofree uint8_t *out = g_malloc(count + 1);
    g_autoptr(GError) error = NULL;
    reader_read(sandbox_reader(), &(Read){value, .offset = offset, .length = count, .out = out},
                &error);
    g_assert_no_error(error);
    g_assert_cmpmem(out, count, expected + offset, count);
}

static void check_stream(Bytes stream, size_t size, Choice choice)
{
    g_autofree uint8_t *plain = g_malloc(size);
    bool is_valid = snappy_uncompress((const char *)stream.next, stream.left, (char *)plain,
                                      &(size_t){size}) == SNAPPY_OK;
    size_t start = choice.start % size;
    size_t length = choice.length % (size - start) + 1;

    SequentialReader feed = {stream, stream, choice.step + 1};
    g_autoptr(Object) object = sandbox_write("input", stream);
    g_autoptr(Decoder) decoder = decoder_new(CODEC_SNAPPY, stream.left, size, pull, seek, &feed);
    g_autofree uint8_t *out = g_malloc(length);
    bool is_read = decoder_skip(decoder, start, NULL);
    if (is_read)
        decoder_mark(decoder);
    if (!is_read || !decoder_read(decoder, length, out, NULL)) {
        g_assert_false(is_valid);
        return;
    }
    g_auto(Descriptor) value = decoder_describe(decoder, object, 0);
    g_assert_true(descriptor_is_valid(&value));
    if (!is_valid) {
        read_twice(&value, NULL);
        return;
    }

    g_assert_true(decoder_skip(decoder, size - start - length, NULL));
    g_assert_cmpmem(out, length, plain + start, length);
    size_t offset = choice.offset % length;
    check_read(&value, out, offset, choice.count % (length - offset) + 1);
    check_read(&value, out, 0, length);
}

void fuzz_snappy(Bytes input)
{
    bool is_spelled = take_number(&input, 1) & 1;
    Choice choice = {.step = take_number(&input, 2)};
    choice.start = take_number(&input, 3);
    choice.length = take_number(&input, 3);
    choice.offset = take_number(&input, 3);
    choice.count = take_number(&input, 3);

    g_autoptr(GByteArray) spelled = is_spelled ? spell(input) : NULL;
    Bytes stream = spelled ? (Bytes){spelled->data, spelled->len} : input;
    size_t size = 0;
    if (snappy_uncompressed_length((const char *)stream.next, stream.left, &size) == SNAPPY_OK &&
        size > 0 && size <= 2 * MAX_DECODED)
        check_stream(stream, size, choice);
}
