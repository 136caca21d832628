/* snappy_slice.c - describes and reads CODEC_SNAPPY_SLICE values. snappy.h has their format. */
#include "base/error.h"
#include "read/codec/attempt.h"
#include "read/codec/codec_source.h"
#include "read/codec/snappy.h"
#include "read/codec/varint.h"

#include <string.h>

/* A value up to this long is read whole, or nearly so, and gets no points but its first. */
#define SEEKABLE_LENGTH (256 * KIB)

/* Every read parses the points, so a huge value has them further apart than a block. */
#define MAX_POINTS 2048

/* How much a read may have to decode and throw away: before the value, and within it. */
#define MAX_LEAD (256 * KIB)
#define MAX_GAP (4 * MIB)

/* The worst that a stream can do for one byte: a literal behind the longest header. */
#define MAX_STORED_PER_BYTE (SNAPPY_MAX_HEADER + 1)

/* Points are sought at whole blocks from the value's start, because that is where reads begin. */
static bool append_points(const SnappyRestarts *restarts, uint64_t decoded, uint64_t length,
                          SnappyPoint last, uint8_t **next)
{
    uint64_t spacing = (length / SNAPPY_BLOCK / MAX_POINTS + 1) * SNAPPY_BLOCK;
    for (uint64_t offset = spacing; offset < length; offset += spacing) {
        SnappyPoint point = snappy_restarts_find(restarts, decoded + offset);
        if (point.decoded - last.decoded > MAX_GAP)
            return false;
        if (point.decoded == last.decoded)
            continue;
        *next = varint_put(*next, point.decoded - last.decoded);
        *next = varint_put(*next, point.stored - last.stored);
        *next = varint_put(*next, point.literal);
        last = point;
    }
    return decoded + length - last.decoded <= MAX_GAP;
}

bool snappy_slice_describe(const SnappyRestarts *restarts, uint64_t decoded, uint64_t stored_end,
                           Descriptor *descriptor)
{
    uint64_t length = descriptor->length;
    SnappyPoint first = snappy_restarts_find(restarts, decoded);
    uint64_t lead = decoded - first.decoded;
    if (lead > MAX_LEAD)
        return false;

    if (lead > 0 || first.literal < length) {
        size_t points = length > SEEKABLE_LENGTH ? MIN(length / SNAPPY_BLOCK, MAX_POINTS) : 0;
        g_autofree uint8_t *detail = g_malloc((2 + 3 * points) * VARINT_MAX_BYTES);
        uint8_t *next = varint_put(varint_put(detail, lead), first.literal);
        if (points > 0 && !append_points(restarts, decoded, length, first, &next))
            return false;
        descriptor->codec = CODEC_SNAPPY_SLICE;
        descriptor->detail = g_bytes_new(detail, next - detail);
    }
    descriptor->offset += first.stored;
    descriptor->stored = stored_end - first.stored;
    return true;
}

/* What one read decodes. */
typedef struct {
    Span stored;
    uint64_t literal; /* the bytes left in the literal that it starts in */
    uint64_t lead;    /* decoded bytes before those that are wanted */
} Cut;

static bool next_point(const uint8_t **next, const uint8_t *end, uint64_t stored,
                       SnappyPoint *point)
{
    SnappyPoint step;
    if (!varint_get(next, end, &step.decoded) || !varint_get(next, end, &step.stored) ||
        !varint_get(next, end, &step.literal) || step.decoded > MAX_GAP ||
        step.stored > stored - point->stored)
        return false;
    *point =
        (SnappyPoint){point->decoded + step.decoded, point->stored + step.stored, step.literal};
    return true;
}

/* False if the detail is malformed. */
static bool find_cut(const Descriptor *descriptor, uint64_t offset, uint64_t length, Cut *cut)
{
    size_t size = 0;
    const uint8_t *next = descriptor->detail ? g_bytes_get_data(descriptor->detail, &size) : NULL;
    if (size == 0 || offset > UINT32_MAX || length > UINT32_MAX)
        return false;
    const uint8_t *end = next + size;
    uint64_t lead = 0;
    SnappyPoint point = {};
    if (!varint_get(&next, end, &lead) || !varint_get(&next, end, &point.literal) ||
        lead > MAX_LEAD)
        return false;

    uint64_t wanted = lead + offset;
    SnappyPoint from = point;
    while (point.decoded < wanted + length && next < end) {
        if (!next_point(&next, end, descriptor->stored, &point))
            return false;
        if (point.decoded <= wanted)
            from = point;
    }
    uint64_t stored_end = point.decoded < wanted + length ? descriptor->stored : point.stored;
    uint64_t most = (wanted + length - from.decoded) * MAX_STORED_PER_BYTE;
    *cut = (Cut){
        .stored = {descriptor->offset + from.stored, MIN(stored_end - from.stored, most)},
        .literal = from.literal,
        .lead = wanted - from.decoded,
    };
    return cut->stored.length > 0 && cut->lead <= MAX_GAP;
}

static Span locate(const Descriptor *descriptor, uint64_t offset, uint64_t length)
{
    Cut cut;
    return find_cut(descriptor, offset, length, &cut) ? cut.stored : (Span){descriptor->offset, 0};
}

static bool read_slice(Attempt *attempt, const Descriptor *descriptor, uint64_t offset,
                       size_t length, uint8_t *out, GError **error)
{
    Cut cut;
    if (!find_cut(descriptor, offset, length, &cut))
        return fail(error, ERROR_INVALID, "the catalog has bad Snappy restart points");
    const uint8_t *in = attempt_bytes(attempt, cut.stored.offset, cut.stored.length, error);
    if (!in)
        return false;

    /* Copies need the lead right before the wanted bytes, where `out` has no space for it. */
    g_autofree uint8_t *scratch = cut.lead > 0 ? g_malloc(cut.lead + length) : NULL;
    uint8_t *history = scratch ? scratch : out;
    SnappyRun run = {
        .in = in,
        .in_end = in + cut.stored.length,
        .history = history,
        .out = history,
        .out_end = history + cut.lead + length,
        .left = cut.literal,
    };
    if (snappy_run(&run) != SNAPPY_FULL)
        return codec_damaged(CODEC_SNAPPY, "it is not what was indexed", error);
    if (scratch)
        memcpy(out, scratch + cut.lead, length);
    return true;
}

const CodecOps codec_snappy_slice = {locate, attempt_start, read_slice};
