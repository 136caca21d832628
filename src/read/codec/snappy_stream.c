#include "read/codec/snappy_stream.h"

#include "base/error.h"
#include "read/codec/snappy.h"
#include "read/codec/varint.h"

#include <string.h>

/* The window holds this many times the history, so that sliding it costs little. */
#define WINDOW_FACTOR 4

/* Nothing is decoded ahead of the reads, so the source's position is where a value ends. */
struct SnappyStream {
    CodecSource *source;
    SnappyRun run; /* its `history` is the window, NULL before the first read */
    uint64_t keep; /* how much history a slide leaves */
    size_t window_size;
    uint64_t mark;
};

SnappyStream *snappy_stream_new(CodecSource *source)
{
    SnappyStream *stream = g_new(SnappyStream, 1);
    *stream = (SnappyStream){source, {.restarts = snappy_restarts_new()}, SNAPPY_BLOCK};
    return stream;
}

void snappy_stream_free(SnappyStream *stream)
{
    snappy_restarts_free(stream->run.restarts);
    g_free(stream->run.history);
    g_free(stream);
}

static uint64_t position(const SnappyStream *stream)
{
    return stream->run.history_at + (stream->run.out - stream->run.history);
}

static bool check_preamble(CodecSource *source, GError **error)
{
    uint8_t bytes[5]; /* enough for the 32 bits that a length may have */
    size_t count = 0;
    do {
        if (!codec_source_read(source, 1, &bytes[count], error))
            return false;
    } while (bytes[count++] >= 0x80 && count < sizeof bytes);

    const uint8_t *next = bytes;
    uint64_t decoded = 0;
    if (!varint_get(&next, bytes + count, &decoded) || decoded != source->decoded ||
        decoded > UINT32_MAX)
        return codec_damaged(CODEC_SNAPPY, "its length is not the stated one", error);
    return true;
}

static bool start(SnappyStream *stream, GError **error)
{
    SnappyRun *run = &stream->run;
    g_free(run->history);
    snappy_restarts_reset(run->restarts);
    stream->window_size = MIN(stream->source->decoded, WINDOW_FACTOR * stream->keep);
    uint8_t *window = g_try_malloc(stream->window_size);
    *run = (SnappyRun){.history = window, .out = window, .restarts = run->restarts};
    if (!window)
        return fail(error, ERROR_FAILED, "no memory for %zu bytes of Snappy history",
                    stream->window_size);
    return check_preamble(stream->source, error);
}

/* Decodes again up to the copy that reached past the window, with a window that holds its source.
 * The history at least quadruples, so this happens a few times at most. */
static bool widen(SnappyStream *stream, GError **error)
{
    CodecSource *source = stream->source;
    uint64_t distance = stream->run.distance;
    uint64_t reached = position(stream);
    if (distance == 0 || distance > reached)
        return codec_damaged(CODEC_SNAPPY, "a copy has no source", error);
    if (!source->rewind)
        return fail(error, ERROR_UNSUPPORTED, "a Snappy copy reaches too far back");

    source->rewind(source->data);
    source->available = 0;
    source->pulled = 0;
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

static void slide(SnappyStream *stream)
{
    SnappyRun *run = &stream->run;
    memcpy(run->history, run->out - stream->keep, stream->keep);
    run->history_at += stream->window_size - stream->keep;
    run->out = run->history + stream->keep;
}

bool snappy_stream_read(SnappyStream *stream, uint64_t count, uint8_t *out, GError **error)
{
    SnappyRun *run = &stream->run;
    for (uint64_t done = 0; done < count;) {
        if (!run->history && !start(stream, error))
            return false;
        if (run->out == run->history + stream->window_size)
            slide(stream);

        uint8_t *from = run->out;
        size_t room = run->history + stream->window_size - from;
        run->out_end = from + MIN(count - done, room);
        SnappyStop stop = SNAPPY_FULL;
        if (!feed(stream, &stop, error))
            return false;
        if (out)
            memcpy(out + done, from, run->out - from);
        done += run->out - from;
        if (stop == SNAPPY_FAR && !widen(stream, error))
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
