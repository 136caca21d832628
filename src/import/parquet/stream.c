#include "import/parquet/stream.h"

#include "base/units.h"

#include <string.h>

/* Between large values only a length and a signature are wanted, so a long skip makes the next
 * read small, and reads then double for as long as they are used up. */
#define MIN_READ 256
#define MAX_READ (128 * KIB)
#define LONG_SKIP (4 * KIB)

struct Stream {
    Input *input;
    Object *object;
    GError *error;

    uint64_t offset, end; /* of the stored bytes that are left */
    uint64_t left;        /* what they give */
    uint64_t mark;
    Decoder *decoder; /* NULL: they are read as they are */
    uint64_t unit;    /* where the decoder's input starts */

    uint64_t buffer_start, buffer_end;
    size_t next_read;
    uint8_t buffer[];
};

Stream *stream_new(Input *input, Object *object)
{
    Stream *stream = g_malloc(sizeof *stream + MAX_READ);
    *stream = (Stream){.input = input, .object = object, .next_read = MAX_READ};
    return stream;
}

void stream_free(Stream *stream)
{
    g_clear_pointer(&stream->decoder, decoder_free);
    g_clear_error(&stream->error);
    g_free(stream);
}

void stream_open(Stream *stream, uint64_t offset, uint64_t length)
{
    g_clear_pointer(&stream->decoder, decoder_free);
    stream->offset = offset;
    stream->end = offset + length;
    stream->left = length;
}

/* Passes over up to `limit` stored bytes, and lends them until the next call. */
static bool take(Stream *stream, uint64_t limit, const uint8_t **bytes, size_t *count,
                 GError **error)
{
    uint64_t offset = stream->offset;
    if (limit > 0 && (offset < stream->buffer_start || offset >= stream->buffer_end)) {
        uint64_t size = MIN(MAX(limit, stream->next_read), MAX_READ);
        size = MIN(size, stream->object->size - offset);
        if (!input_read(stream->input, offset, size, stream->buffer, error))
            return false;
        stream->buffer_start = offset;
        stream->buffer_end = offset + size;
        stream->next_read = MIN(2 * stream->next_read, MAX_READ);
    }
    *count = MIN(limit, stream->buffer_end - offset);
    *bytes = stream->buffer + (*count > 0 ? offset - stream->buffer_start : 0);
    stream->offset += *count;
    return true;
}

static bool pull(void *data, const uint8_t **bytes, size_t *count, GError **error)
{
    Stream *stream = data;
    return take(stream, stream->end - stream->offset, bytes, count, error);
}

static void rewind_unit(void *data)
{
    Stream *stream = data;
    stream->offset = stream->unit;
}

void stream_decode(Stream *stream, Codec codec, uint64_t decoded)
{
    if (codec == CODEC_NONE)
        return;
    stream->unit = stream->offset;
    stream->decoder = decoder_new(codec, stream->left, decoded, pull, stream);
    decoder_allow_rewind(stream->decoder, rewind_unit);
    stream->left = decoded;
}

uint64_t stream_offset(const Stream *stream)
{
    return stream->offset;
}

uint64_t stream_left(const Stream *stream)
{
    return stream->error ? 0 : stream->left;
}

bool stream_require(Stream *stream, uint64_t count)
{
    if (count > stream->left)
        return stream_fail(stream, "the data ends too early");
    return !stream->error;
}

static bool read_stored(Stream *stream, size_t count, uint8_t *out)
{
    for (size_t done = 0, size = 0; done < count; done += size) {
        const uint8_t *bytes = NULL;
        if (!take(stream, count - done, &bytes, &size, &stream->error))
            return false;
        memcpy(out + done, bytes, size);
    }
    return true;
}

void stream_read(Stream *stream, size_t count, void *out)
{
    if (count == 0)
        return;
    if (stream_require(stream, count) &&
        (stream->decoder ? decoder_read(stream->decoder, count, out, &stream->error)
                         : read_stored(stream, count, out)))
        stream->left -= count;
    else
        memset(out, 0, count);
}

void stream_skip(Stream *stream, uint64_t count)
{
    if (count == 0 || !stream_require(stream, count))
        return;
    stream->left -= count;
    if (stream->decoder) {
        decoder_skip(stream->decoder, count, &stream->error);
        return;
    }
    stream->offset += count;
    if (count >= LONG_SKIP)
        stream->next_read = MIN_READ;
}

uint8_t stream_byte(Stream *stream)
{
    uint8_t byte = 0;
    stream_read(stream, 1, &byte);
    return byte;
}

uint32_t stream_u32(Stream *stream)
{
    uint32_t number = 0;
    stream_read(stream, sizeof number, &number);
    return GUINT32_FROM_LE(number);
}

uint64_t stream_varint(Stream *stream)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = stream_byte(stream);
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    stream_fail(stream, "a number is longer than 64 bits");
    return 0;
}

int64_t stream_zigzag(Stream *stream)
{
    uint64_t number = stream_varint(stream);
    return (int64_t)((number >> 1) ^ -(number & 1));
}

void stream_mark(Stream *stream)
{
    stream->mark = stream->offset;
    if (stream->decoder && !stream->error)
        decoder_mark(stream->decoder);
}

Descriptor stream_describe(Stream *stream)
{
    if (stream->error)
        return (Descriptor){0};
    if (stream->decoder)
        return decoder_describe(stream->decoder, stream->object, stream->unit);
    return descriptor_of_range(object_ref(stream->object), stream->mark,
                               stream->offset - stream->mark);
}

bool stream_fail(Stream *stream, const char *cause)
{
    if (!stream->error)
        fail(&stream->error, ERROR_INVALID, "%s", cause);
    return false;
}

bool stream_check(const Stream *stream, GError **error)
{
    if (stream->error && error)
        *error = g_error_copy(stream->error);
    return !stream->error;
}
