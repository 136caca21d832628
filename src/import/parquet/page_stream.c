#include "import/parquet/page_stream.h"

#include "base/units.h"

#include <string.h>
#include <zlib.h>

/* Between large values only a length and a signature are wanted, so a long skip makes the next
 * read small, and reads then double for as long as they are used up. A step back says that
 * skipping did not pay. */
#define MIN_READ 256
#define LONG_SKIP (4 * KIB)

/* Whole Snappy blocks could end each read just where no literal is left to skip. */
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
    PageStream *tape = g_malloc(sizeof *tape + MAX_READ);
    *tape = (PageStream){.input = input, .object = input_object(input), .next_read = MAX_READ};
    return tape;
}

void page_stream_free(PageStream *tape)
{
    g_clear_pointer(&tape->decoder, decoder_free);
    g_clear_error(&tape->error);
    g_free(tape);
}

void page_stream_open(PageStream *tape, uint64_t offset, uint64_t length)
{
    g_clear_pointer(&tape->decoder, decoder_free);
    tape->offset = offset;
    tape->end = tape->summed = offset + length;
    tape->left = length;
}

static bool is_buffered(const PageStream *tape, uint64_t offset)
{
    return offset >= tape->buffer_start && offset < tape->buffer_end;
}

static bool fill(PageStream *tape, uint64_t offset, uint64_t wanted, GError **error)
{
    if (is_buffered(tape, offset))
        return true;
    uint64_t size = MIN(MAX(wanted, tape->next_read), MAX_READ);
    size = MIN(size, tape->object->size - offset);
    if (!input_read(tape->input, offset, size, tape->buffer, error))
        return false;
    tape->buffer_start = offset;
    tape->buffer_end = offset + size;
    tape->next_read = MIN(2 * tape->next_read, MAX_READ);
    return true;
}

static bool sum_up_to(PageStream *tape, uint64_t end, GError **error)
{
    for (size_t count = 0; tape->summed < end; tape->summed += count) {
        if (!fill(tape, tape->summed, tape->end - tape->summed, error))
            return false;
        count = MIN(end, tape->buffer_end) - tape->summed;
        tape->crc = crc32_z(tape->crc, tape->buffer + (tape->summed - tape->buffer_start), count);
    }
    return true;
}

void page_stream_start_crc(PageStream *tape)
{
    tape->summed = tape->offset;
    tape->crc = 0;
}

void page_stream_check_crc(PageStream *tape, uint32_t stated)
{
    if (!tape->error && sum_up_to(tape, tape->end, &tape->error) && tape->crc != stated)
        page_stream_fail(tape, "it is damaged: its checksum is wrong");
}

/* Passes over up to `limit` stored bytes, and lends them until the next call. */
static bool take(PageStream *tape, uint64_t limit, const uint8_t **bytes, size_t *count,
                 GError **error)
{
    uint64_t offset = tape->offset;
    if (limit > 0 && !is_buffered(tape, offset) &&
        !(sum_up_to(tape, offset, error) && fill(tape, offset, limit, error)))
        return false;
    *count = MIN(limit, tape->buffer_end - offset);
    *bytes = tape->buffer + (*count > 0 ? offset - tape->buffer_start : 0);
    tape->offset += *count;
    return true;
}

static bool pull(void *data, const uint8_t **bytes, size_t *count, GError **error)
{
    PageStream *tape = data;
    return take(tape, MIN(tape->end - tape->offset, tape->next_read), bytes, count, error);
}

static void go_to(PageStream *tape, uint64_t offset)
{
    if (offset < tape->offset)
        tape->next_read = MAX_READ;
    else if (offset - tape->offset >= LONG_SKIP)
        tape->next_read = MIN_READ;
    tape->offset = offset;
}

static void seek(void *data, uint64_t position)
{
    PageStream *tape = data;
    go_to(tape, tape->unit + position);
}

void page_stream_decode(PageStream *tape, Codec codec, uint64_t decoded)
{
    if (codec == CODEC_NONE)
        return;
    tape->unit = tape->offset;
    tape->decoder = decoder_new(codec, tape->left, decoded, pull, seek, tape);
    tape->left = decoded;
}

uint64_t page_stream_offset(const PageStream *tape)
{
    return tape->offset;
}

uint64_t page_stream_left(const PageStream *tape)
{
    return tape->error ? 0 : tape->left;
}

bool page_stream_require(PageStream *tape, uint64_t count)
{
    if (count > tape->left)
        return page_stream_fail(tape, "the data ends too early");
    return !tape->error;
}

static bool read_stored(PageStream *tape, size_t count, uint8_t *out)
{
    for (size_t done = 0, size = 0; done < count; done += size) {
        const uint8_t *bytes = NULL;
        if (!take(tape, count - done, &bytes, &size, &tape->error))
            return false;
        memcpy(out + done, bytes, size);
    }
    return true;
}

void page_stream_read(PageStream *tape, size_t count, void *out)
{
    if (count == 0)
        return;
    if (page_stream_require(tape, count) &&
        (tape->decoder ? decoder_read(tape->decoder, count, out, &tape->error)
                       : read_stored(tape, count, out)))
        tape->left -= count;
    else
        memset(out, 0, count);
}

void page_stream_skip(PageStream *tape, uint64_t count)
{
    if (count == 0 || !page_stream_require(tape, count))
        return;
    tape->left -= count;
    if (tape->decoder)
        decoder_skip(tape->decoder, count, &tape->error);
    else
        go_to(tape, tape->offset + count);
}

uint8_t page_stream_byte(PageStream *tape)
{
    uint8_t byte = 0;
    page_stream_read(tape, 1, &byte);
    return byte;
}

uint32_t page_stream_u32(PageStream *tape)
{
    uint32_t number = 0;
    page_stream_read(tape, sizeof number, &number);
    return GUINT32_FROM_LE(number);
}

uint64_t page_stream_varint(PageStream *tape)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = page_stream_byte(tape);
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    page_stream_fail(tape, "a number is longer than 64 bits");
    return 0;
}

int64_t page_stream_zigzag(PageStream *tape)
{
    uint64_t number = page_stream_varint(tape);
    return (int64_t)((number >> 1) ^ -(number & 1));
}

void page_stream_mark(PageStream *tape)
{
    tape->mark = tape->offset;
    if (tape->decoder && !tape->error)
        decoder_mark(tape->decoder);
}

Descriptor page_stream_describe(PageStream *tape)
{
    if (tape->error)
        return (Descriptor){};
    if (tape->decoder)
        return decoder_describe(tape->decoder, tape->object, tape->unit);
    return descriptor_of_range(object_ref(tape->object), tape->mark, tape->offset - tape->mark);
}

bool page_stream_fail(PageStream *tape, const char *cause)
{
    if (!tape->error)
        fail(&tape->error, ERROR_INVALID, "%s", cause);
    return false;
}

bool page_stream_check(const PageStream *tape, GError **error)
{
    if (tape->error && error)
        *error = g_error_copy(tape->error);
    return !tape->error;
}
