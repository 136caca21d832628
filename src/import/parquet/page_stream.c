/* page_stream.c - buffers an object's bytes, skips what is not needed, and sums what is checked. */
#include "import/parquet/page_stream.h"

#include "base/units.h"

#include <string.h>
#include <zlib.h>

/* Between large values only a length and a signature are wanted. So the read after a long skip is
 * small, and each later one is twice as large. A seek backwards shows that skipping did not pay,
 * and reads go back to their full size. */
#define MIN_READ 256
#define LONG_SKIP (4 * KIB)

/* This is no multiple of Snappy's 64 KiB blocks. If it were, every read could end just between two
 * literals, where there is nothing to skip. */
#define MAX_READ (120 * KIB)

struct PageStream {
    Input *input;
    Object *object;
    GError *error;

    uint64_t offset, end; /* of the stored bytes that are left */
    uint64_t left;        /* what they give */
    uint64_t mark;
    Decoder *decoder; /* NULL: they are read as they are */
    uint64_t unit;    /* where the decoder's input starts */

    uint64_t summed; /* `crc` covers the range up to here; its end if no sum is wanted */
    uint32_t crc;

    uint64_t buffer_start, buffer_end;
    size_t next_read;
    uint8_t buffer[];
};

PageStream *page_stream_new(Input *input)
{
    PageStream *stream = g_malloc(sizeof *stream + MAX_READ);
    *stream = (PageStream){.input = input, .object = input_object(input), .next_read = MAX_READ};
    return stream;
}

void page_stream_free(PageStream *stream)
{
    g_clear_pointer(&stream->decoder, decoder_free);
    g_clear_error(&stream->error);
    g_free(stream);
}

void page_stream_open(PageStream *stream, uint64_t offset, uint64_t length)
{
    g_clear_pointer(&stream->decoder, decoder_free);
    stream->offset = offset;
    stream->end = stream->summed = offset + length;
    stream->left = length;
}

static bool is_buffered(const PageStream *stream, uint64_t offset)
{
    return offset >= stream->buffer_start && offset < stream->buffer_end;
}

static bool fill(PageStream *stream, uint64_t offset, uint64_t wanted, GError **error)
{
    if (is_buffered(stream, offset))
        return true;
    uint64_t size = MIN(MAX(wanted, stream->next_read), MAX_READ);
    size = MIN(size, stream->object->size - offset);
    if (!input_read(stream->input, offset, size, stream->buffer, error))
        return false;
    stream->buffer_start = offset;
    stream->buffer_end = offset + size;
    stream->next_read = MIN(2 * stream->next_read, MAX_READ);
    return true;
}

static bool sum_up_to(PageStream *stream, uint64_t end, GError **error)
{
    for (size_t count = 0; stream->summed < end; stream->summed += count) {
        if (!fill(stream, stream->summed, stream->end - stream->summed, error))
            return false;
        count = MIN(end, stream->buffer_end) - stream->summed;
        stream->crc =
            crc32_z(stream->crc, stream->buffer + (stream->summed - stream->buffer_start), count);
    }
    return true;
}

void page_stream_start_crc(PageStream *stream)
{
    stream->summed = stream->offset;
    stream->crc = 0;
}

void page_stream_check_crc(PageStream *stream, uint32_t stated)
{
    if (!stream->error && sum_up_to(stream, stream->end, &stream->error) && stream->crc != stated)
        page_stream_fail(stream, "it is damaged: its checksum is wrong");
}

/* Passes over up to `limit` stored bytes, and lends them until the next call. */
static bool take(PageStream *stream, uint64_t limit, const uint8_t **bytes, size_t *count,
                 GError **error)
{
    uint64_t offset = stream->offset;
    if (limit > 0 && !is_buffered(stream, offset) &&
        !(sum_up_to(stream, offset, error) && fill(stream, offset, limit, error)))
        return false;
    *count = MIN(limit, stream->buffer_end - offset);
    *bytes = stream->buffer + (*count > 0 ? offset - stream->buffer_start : 0);
    stream->offset += *count;
    return true;
}

static bool pull(void *data, const uint8_t **bytes, size_t *count, GError **error)
{
    PageStream *stream = data;
    return take(stream, MIN(stream->end - stream->offset, stream->next_read), bytes, count, error);
}

static void go_to(PageStream *stream, uint64_t offset)
{
    if (offset < stream->offset)
        stream->next_read = MAX_READ;
    else if (offset - stream->offset >= LONG_SKIP)
        stream->next_read = MIN_READ;
    stream->offset = offset;
}

static void seek(void *data, uint64_t position)
{
    PageStream *stream = data;
    go_to(stream, stream->unit + position);
}

void page_stream_decode(PageStream *stream, Codec codec, uint64_t decoded)
{
    if (codec == CODEC_NONE)
        return;
    stream->unit = stream->offset;
    stream->decoder = decoder_new(codec, stream->left, decoded, pull, seek, stream);
    stream->left = decoded;
}

uint64_t page_stream_offset(const PageStream *stream)
{
    return stream->offset;
}

uint64_t page_stream_left(const PageStream *stream)
{
    return stream->error ? 0 : stream->left;
}

bool page_stream_require(PageStream *stream, uint64_t count)
{
    if (count > stream->left)
        return page_stream_fail(stream, "the data ends too early");
    return !stream->error;
}

static bool read_stored(PageStream *stream, size_t count, uint8_t *out)
{
    for (size_t done = 0, size = 0; done < count; done += size) {
        const uint8_t *bytes = NULL;
        if (!take(stream, count - done, &bytes, &size, &stream->error))
            return false;
        memcpy(out + done, bytes, size);
    }
    return true;
}

void page_stream_read(PageStream *stream, size_t count, void *out)
{
    if (count == 0)
        return;
    if (page_stream_require(stream, count) &&
        (stream->decoder ? decoder_read(stream->decoder, count, out, &stream->error)
                         : read_stored(stream, count, out)))
        stream->left -= count;
    else
        memset(out, 0, count);
}

void page_stream_skip(PageStream *stream, uint64_t count)
{
    if (count == 0 || !page_stream_require(stream, count))
        return;
    stream->left -= count;
    if (stream->decoder)
        decoder_skip(stream->decoder, count, &stream->error);
    else
        go_to(stream, stream->offset + count);
}

uint8_t page_stream_byte(PageStream *stream)
{
    uint8_t byte = 0;
    page_stream_read(stream, 1, &byte);
    return byte;
}

uint32_t page_stream_u32(PageStream *stream)
{
    uint32_t number = 0;
    page_stream_read(stream, sizeof number, &number);
    return GUINT32_FROM_LE(number);
}

uint64_t page_stream_varint(PageStream *stream)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = page_stream_byte(stream);
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    page_stream_fail(stream, "a number is longer than 64 bits");
    return 0;
}

int64_t page_stream_zigzag(PageStream *stream)
{
    uint64_t number = page_stream_varint(stream);
    return (int64_t)((number >> 1) ^ -(number & 1));
}

void page_stream_mark(PageStream *stream)
{
    stream->mark = stream->offset;
    if (stream->decoder && !stream->error)
        decoder_mark(stream->decoder);
}

Descriptor page_stream_describe(PageStream *stream)
{
    if (stream->error)
        return (Descriptor){};
    if (stream->decoder)
        return decoder_describe(stream->decoder, stream->object, stream->unit);
    return descriptor_of_range(object_ref(stream->object), stream->mark,
                               stream->offset - stream->mark);
}

bool page_stream_fail(PageStream *stream, const char *cause)
{
    if (!stream->error)
        fail(&stream->error, ERROR_INVALID, "%s", cause);
    return false;
}

bool page_stream_check(const PageStream *stream, GError **error)
{
    if (stream->error && error)
        *error = g_error_copy(stream->error);
    return !stream->error;
}
