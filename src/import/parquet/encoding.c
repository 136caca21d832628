/* encoding.c - unpacks run-length, bit-packed and delta-encoded integers. */
#include "import/parquet/encoding.h"

#include "read/codec/varint.h"

/* Writers use 4 or 8. */
#define MAX_MINIBLOCKS 1024

/* Deltas are unpacked in groups that fill whole bytes and divide every miniblock. */
#define DELTA_GROUP 8

static uint64_t unpack(const uint8_t *bytes, uint64_t bit, unsigned width)
{
    if (width == 0)
        return 0;
    bytes += bit / 8;
    uint64_t number = *bytes >> (bit % 8);
    for (unsigned have = 8 - bit % 8; have < width; have += 8)
        number |= (uint64_t)*++bytes << have;
    return number & (UINT64_MAX >> (64 - width));
}

static uint32_t unpack_high_first(const uint8_t *bytes, uint64_t bit, unsigned width)
{
    uint32_t number = 0;
    for (uint64_t end = bit + width; bit < end; bit++)
        number = number << 1 | (bytes[bit / 8] >> (7 - bit % 8) & 1);
    return number;
}

RunDecoder runs_hybrid(const uint8_t *bytes, size_t size, unsigned width)
{
    /* Every number of no bits is 0, whatever the runs say; there may be none. */
    uint64_t zeros = width == 0 ? UINT64_MAX : 0;
    return (RunDecoder){.next = bytes, .end = bytes + size, .width = width, .left = zeros};
}

RunDecoder runs_packed(const uint8_t *bytes, size_t size, unsigned width, bool high_first)
{
    return (RunDecoder){
        .width = width, .left = size * 8 / width, .packed = bytes, .high_first = high_first};
}

static bool start_run(RunDecoder *runs)
{
    uint64_t header = 0;
    if (!varint_get(&runs->next, runs->end, &header) || header > UINT32_MAX)
        return false;

    size_t available = runs->end - runs->next;
    if (header & 1) {
        /* Some writers leave out the padding of the last group. */
        size_t size = MIN((header >> 1) * runs->width, available);
        runs->left = size * 8 / runs->width;
        runs->packed = runs->next;
        runs->bit = 0;
        runs->next += size;
        return true;
    }
    size_t size = (runs->width + 7) / 8;
    if (size > available)
        return false;
    runs->left = header >> 1;
    runs->packed = NULL;
    runs->repeated = little_endian(runs->next, size);
    runs->next += size;
    return true;
}

bool runs_next(RunDecoder *runs, uint32_t *number)
{
    while (runs->left == 0)
        if (!start_run(runs))
            return false;
    runs->left--;
    if (!runs->packed) {
        *number = runs->repeated;
        return true;
    }
    *number = runs->high_first ? unpack_high_first(runs->packed, runs->bit, runs->width)
                               : unpack(runs->packed, runs->bit, runs->width);
    runs->bit += runs->width;
    return true;
}

typedef struct {
    PageStream *stream;
    Scratch *out;
    size_t size;
    uint64_t left;
    uint64_t last; /* sums wrap around, as the format says */
} Deltas;

static void put_delta(Deltas *deltas, uint64_t delta)
{
    deltas->last += delta;
    deltas->left--;
    uint64_t number = GUINT64_TO_LE(deltas->last);
    scratch_write(deltas->out, &number, deltas->size);
}

static void decode_miniblock(Deltas *deltas, uint64_t groups, uint64_t minimum, unsigned width)
{
    uint8_t packed[64 * DELTA_GROUP / 8];
    if (width > 64) {
        page_stream_fail(deltas->stream, "a delta is wider than 64 bits");
        return;
    }
    for (; groups > 0 && deltas->left > 0 && page_stream_require(deltas->stream, width); groups--) {
        page_stream_read(deltas->stream, width, packed);
        for (unsigned i = 0; i < DELTA_GROUP && deltas->left > 0; i++)
            put_delta(deltas, minimum + unpack(packed, i * width, width));
    }
    /* The last miniblock is padded, unless the page ends there. */
    page_stream_skip(deltas->stream, MIN(groups * width, page_stream_left(deltas->stream)));
}

void deltas_decode(PageStream *stream, uint64_t limit, size_t size, Scratch *out)
{
    /* A page of nulls may have no header. */
    if (page_stream_left(stream) == 0)
        return;
    uint64_t block = page_stream_varint(stream);
    uint64_t miniblocks = page_stream_varint(stream);
    Deltas deltas = {
        .stream = stream, .out = out, .size = size, .left = page_stream_varint(stream)};
    int64_t first = page_stream_zigzag(stream);
    if (block == 0 || block > UINT32_MAX || miniblocks == 0 || miniblocks > MAX_MINIBLOCKS ||
        block % (miniblocks * DELTA_GROUP) != 0 || deltas.left > limit) {
        page_stream_fail(stream, "the header of its deltas is malformed");
        return;
    }

    if (deltas.left > 0)
        put_delta(&deltas, first);
    while (deltas.left > 0 && page_stream_check(stream, NULL)) {
        uint8_t widths[MAX_MINIBLOCKS];
        int64_t minimum = page_stream_zigzag(stream);
        page_stream_read(stream, miniblocks, widths);
        for (size_t i = 0; i < miniblocks && deltas.left > 0; i++)
            decode_miniblock(&deltas, block / miniblocks / DELTA_GROUP, minimum, widths[i]);
    }
}
