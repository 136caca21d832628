#include "read/codec/snappy_stream.h"

#include "base/error.h"
#include "read/codec/snappy.h"
#include "read/codec/varint.h"

#include <string.h>

/* The window holds this many times the history, so that sliding it costs little. */
#define WINDOW_FACTOR 4

/* Less than this is cheaper to read than to seek over. */
#define MIN_HOLE (4 * KIB)

/* A part of the window that a skip left unfilled: it is a literal's bytes from `stored` on, and is
 * read only if a copy turns out to need it. Media is nearly all such literals. */
typedef struct {
    size_t start, end;
    uint64_t stored;
} Hole;

/* Nothing is decoded ahead of the reads, so the source's position is where a value ends. */
struct SnappyStream {
    CodecSource *source;
    SnappyRun run; /* its `history` is the window after the last hole */
    uint64_t keep; /* how much of the window a slide leaves */
    GArray *holes; /* of Hole, in order */

    uint8_t *window; /* NULL before the first read */
    size_t window_size;
    uint64_t window_at; /* its position in the output */
    uint64_t mark;
};

SnappyStream *snappy_stream_new(CodecSource *source)
{
    SnappyStream *stream = g_new(SnappyStream, 1);
    *stream = (SnappyStream){
        .source = source,
        .run.restarts = snappy_restarts_new(),
        .keep = SNAPPY_BLOCK,
        .holes = g_array_new(false, false, sizeof(Hole)),
    };
    return stream;
}

void snappy_stream_free(SnappyStream *stream)
{
    snappy_restarts_free(stream->run.restarts);
    g_array_unref(stream->holes);
    g_free(stream->window);
    g_free(stream);
}

static size_t filled(const SnappyStream *stream)
{
    return stream->run.out - stream->window;
}

static uint64_t position(const SnappyStream *stream)
{
    return stream->window_at + filled(stream);
}

static Hole *hole_at(const SnappyStream *stream, unsigned index)
{
    return &g_array_index(stream->holes, Hole, index);
}

/* Keeps the first `count` holes, and lets copies reach back to the last of them. */
static void keep_holes(SnappyStream *stream, unsigned count)
{
    g_array_set_size(stream->holes, count);
    size_t start = count > 0 ? hole_at(stream, count - 1)->end : 0;
    stream->run.history = stream->window + start;
    stream->run.history_at = stream->window_at + start;
}

/* Passes over the next `count` bytes of the current literal. */
static bool leave_hole(SnappyStream *stream, size_t count, GError **error)
{
    CodecSource *source = stream->source;
    Hole hole = {filled(stream), filled(stream) + count, codec_source_position(source)};
    if (count > source->stored - hole.stored)
        return codec_cut_short(CODEC_SNAPPY, error);
    codec_source_seek(source, hole.stored + count);
    stream->run.out += count;
    stream->run.left -= count;
    g_array_append_val(stream->holes, hole);
    keep_holes(stream, stream->holes->len);
    return true;
}

/* Makes the window whole from `start` on. */
static bool fill_holes(SnappyStream *stream, size_t start, GError **error)
{
    CodecSource *source = stream->source;
    uint64_t reached = codec_source_position(source);
    unsigned first = stream->holes->len;
    while (first > 0 && hole_at(stream, first - 1)->end > start)
        first--;

    for (unsigned i = first; i < stream->holes->len; i++) {
        const Hole *hole = hole_at(stream, i);
        codec_source_seek(source, hole->stored);
        if (!codec_source_read(source, hole->end - hole->start, stream->window + hole->start,
                               error))
            return false;
    }
    codec_source_seek(source, reached);
    keep_holes(stream, first);
    return true;
}

static bool check_preamble(CodecSource *source, GError **error)
{
    uint8_t bytes[5]; /* enough for the 32 bits that a length may have */
    size_t count = 0;
    do {
        if (!codec_source_read(source, 1, &bytes[count++], error))
            return false;
    } while (bytes[count - 1] >= 0x80 && count < sizeof bytes);

    const uint8_t *next = bytes;
    uint64_t decoded = 0;
    if (!varint_get(&next, bytes + count, &decoded) || decoded != source->decoded ||
        decoded > UINT32_MAX)
        return codec_damaged(CODEC_SNAPPY, "its length is not the stated one", error);
    return true;
}

static bool start(SnappyStream *stream, GError **error)
{
    g_free(stream->window);
    stream->window_size = MIN(stream->source->decoded, WINDOW_FACTOR * stream->keep);
    stream->window = g_try_malloc(stream->window_size);
    if (!stream->window)
        return fail(error, ERROR_FAILED, "no memory for %zu bytes of Snappy history",
                    stream->window_size);
    stream->window_at = 0;
    stream->run = (SnappyRun){.out = stream->window, .restarts = stream->run.restarts};
    snappy_restarts_reset(stream->run.restarts);
    keep_holes(stream, 0);
    return check_preamble(stream->source, error);
}

/* Brings the current copy's source into the history. If that lies before the window, this decodes
 * again with one that holds it, and so is at least four times as large: a few times at most. */
static bool reach_back(SnappyStream *stream, GError **error)
{
    uint64_t distance = stream->run.distance;
    uint64_t reached = position(stream);
    if (distance == 0 || distance > reached)
        return codec_damaged(CODEC_SNAPPY, "a copy has no source", error);
    if (distance <= filled(stream))
        return fill_holes(stream, filled(stream) - distance, error);

    codec_source_seek(stream->source, 0);
    stream->keep = 4 * distance;
    return start(stream, error) && snappy_stream_read(stream, reached, NULL, error);
}

/* Runs on what the source has at hand, or on one header, which may lie across two pulls. */
static bool feed(SnappyStream *stream, SnappyStop *stop, GError **error)
{
    CodecSource *source = stream->source;
    SnappyRun *run = &stream->run;
    bool in_copy = run->left > 0 && run->distance > 0;
    if (source->available == 0 && !in_copy) {
        if (!codec_source_fill(source, error))
            return false;
        if (source->available == 0)
            return codec_cut_short(CODEC_SNAPPY, error);
    }

    uint8_t header[SNAPPY_MAX_HEADER];
    bool gather = run->left == 0 && source->available < sizeof header;
    size_t count = gather ? snappy_header_size(*source->next) : source->available;
    if (gather && !codec_source_read(source, count, header, error))
        return false;

    run->in = gather ? header : source->next;
    run->in_end = run->in + count;
    run->in_end_at = gather ? codec_source_position(source) : source->pulled;
    *stop = snappy_run(run);
    if (!gather)
        codec_source_advance(source, run->in - source->next);
    run->in = run->in_end = NULL;
    return true;
}

/* Moves the end of a full window, all but its holes, to its start. */
static void slide(SnappyStream *stream)
{
    uint8_t *window = stream->window;
    size_t shift = stream->window_size - stream->keep;
    size_t next = shift;
    unsigned kept = 0;
    for (unsigned i = 0; i < stream->holes->len; i++) {
        Hole hole = *hole_at(stream, i);
        if (hole.end <= shift)
            continue;
        size_t start = MAX(hole.start, shift);
        memcpy(window + next - shift, window + next, start - next);
        *hole_at(stream, kept++) =
            (Hole){start - shift, hole.end - shift, hole.stored + (start - hole.start)};
        next = hole.end;
    }
    memcpy(window + next - shift, window + next, stream->window_size - next);
    stream->window_at += shift;
    stream->run.out -= shift;
    keep_holes(stream, kept);
}

/* Decodes up to `count` bytes into the window, which has space for them. */
static bool advance(SnappyStream *stream, size_t count, bool is_skip, SnappyStop *stop,
                    GError **error)
{
    SnappyRun *run = &stream->run;
    size_t literal = run->distance == 0 ? MIN(run->left, count) : 0;
    if (is_skip && literal >= MIN_HOLE && stream->source->available == 0)
        return leave_hole(stream, literal, error);
    run->out_end = run->out + count;
    return feed(stream, stop, error);
}

bool snappy_stream_read(SnappyStream *stream, uint64_t count, uint8_t *out, GError **error)
{
    SnappyRun *run = &stream->run;
    for (uint64_t done = 0; done < count;) {
        if (!stream->window && !start(stream, error))
            return false;
        if (filled(stream) == stream->window_size)
            slide(stream);

        const uint8_t *from = run->out;
        size_t space = stream->window_size - filled(stream);
        SnappyStop stop = SNAPPY_FULL;
        if (!advance(stream, MIN(count - done, space), !out, &stop, error))
            return false;
        if (out)
            memcpy(out + done, from, run->out - from);
        done += run->out - from;
        if (stop == SNAPPY_FAR && !reach_back(stream, error))
            return false;
    }
    if (run->left > stream->source->decoded - position(stream))
        return codec_damaged(CODEC_SNAPPY, "it is longer than stated", error);
    return true;
}

void snappy_stream_mark(SnappyStream *stream)
{
    stream->mark = position(stream);
    snappy_restarts_focus(stream->run.restarts, stream->mark);
}

bool snappy_stream_describe(const SnappyStream *stream, Descriptor *descriptor)
{
    return snappy_slice_describe(stream->run.restarts, stream->mark,
                                 codec_source_position(stream->source), descriptor);
}
