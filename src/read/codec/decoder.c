#include "read/codec/decoder.h"

#include "base/error.h"
#include "base/units.h"
#include "read/codec/library.h"
#include "read/codec/snappy_stream.h"

#include <string.h>

/* Reads below this size, and all skips, go through a buffer: a library call costs too much to make
 * for every length prefix. */
#define BUFFER_SIZE (64 * KIB)

struct Decoder {
    CodecSource source;
    uint64_t position, mark;

    SnappyStream *snappy; /* either this, or the rest */

    const CodecLibrary *library;
    void *state;   /* NULL between streams */
    uint64_t made; /* by the library: `position`, and what is buffered */
    uint8_t *buffer;
    const uint8_t *buffered;
};

Decoder *decoder_new(Codec codec, uint64_t stored, uint64_t decoded, CodecPull pull, CodecSeek seek,
                     void *data)
{
    Decoder *decoder = g_new(Decoder, 1);
    *decoder = (Decoder){
        .source = {codec, stored, decoded, pull, seek, data, .next = (const uint8_t *)""},
        .library = codec_library(codec),
    };
    if (codec == CODEC_SNAPPY)
        decoder->snappy = snappy_stream_new(&decoder->source);
    g_assert(decoder->snappy || decoder->library);
    return decoder;
}

uint64_t decoder_footprint(Codec codec, uint64_t decoded)
{
    switch (codec) {
    case CODEC_BZIP2:
    case CODEC_BROTLI:
        return MIN(decoded, 4 * MIB); /* the window at usual settings, as below */
    case CODEC_ZSTD:
        return MIN(decoded, 2 * MIB);
    default:
        return MIN(decoded, 256 * KIB);
    }
}

void decoder_free(Decoder *decoder)
{
    g_clear_pointer(&decoder->snappy, snappy_stream_free);
    if (decoder->state)
        decoder->library->close(decoder->state);
    g_free(decoder->buffer);
    g_free(decoder);
}

/* Makes some progress, or fails. Streams may follow one another, as gzip's members do. */
static bool step(Decoder *decoder, CodecOutput *output, GError **error)
{
    CodecSource *source = &decoder->source;
    if (!codec_source_fill(source, error))
        return false;
    if (!decoder->state)
        decoder->state = decoder->library->open(source->codec);
    if (!decoder->state)
        return fail(error, ERROR_FAILED, "no memory to decode %s", codec_name(source->codec));

    uint64_t used = codec_source_position(source);
    size_t space = output->space;
    if (!decoder->library->step(decoder->state, source, output, error))
        return false;
    if (output->ended)
        g_clear_pointer(&decoder->state, decoder->library->close);
    else if (used == codec_source_position(source) && space == output->space)
        return codec_cut_short(source->codec, error);
    return true;
}

/* Runs the last stream to its end, where its checksum is. */
static bool finish(Decoder *decoder, GError **error)
{
    uint8_t excess = 0;
    CodecOutput output = {&excess, 1};
    while (decoder->state) {
        if (!step(decoder, &output, error))
            return false;
        if (output.space == 0)
            return codec_damaged(decoder->source.codec, "it is longer than stated", error);
    }
    return true;
}

static bool make(Decoder *decoder, size_t count, uint8_t *out, GError **error)
{
    for (CodecOutput output = {out, count}; output.space > 0;)
        if (!step(decoder, &output, error))
            return false;
    decoder->made += count;
    return decoder->made < decoder->source.decoded || finish(decoder, error);
}

static bool refill(Decoder *decoder, GError **error)
{
    size_t count = MIN(BUFFER_SIZE, decoder->source.decoded - decoder->made);
    if (!decoder->buffer)
        decoder->buffer = g_malloc(count); /* later counts are no larger */
    decoder->buffered = decoder->buffer;
    return make(decoder, count, decoder->buffer, error);
}

static bool take_from_library(Decoder *decoder, uint64_t count, uint8_t *out, GError **error)
{
    for (uint64_t done = 0; done < count;) {
        uint64_t position = decoder->position + done;
        uint64_t left = count - done;
        if (position == decoder->made) {
            if (out && left >= MIN(BUFFER_SIZE, decoder->source.decoded - position))
                return make(decoder, left, out + done, error);
            if (!refill(decoder, error))
                return false;
        }
        size_t part = MIN(left, decoder->made - position);
        if (out)
            memcpy(out + done, decoder->buffered, part);
        decoder->buffered += part;
        done += part;
    }
    return true;
}

/* `out` may be NULL. */
static bool take(Decoder *decoder, uint64_t count, uint8_t *out, GError **error)
{
    if (count > decoder->source.decoded - decoder->position)
        return codec_damaged(decoder->source.codec, "a value passes its end", error);
    bool taken = decoder->snappy ? snappy_stream_read(decoder->snappy, count, out, error)
                                 : take_from_library(decoder, count, out, error);
    decoder->position += count;
    return taken;
}

bool decoder_read(Decoder *decoder, size_t count, uint8_t *out, GError **error)
{
    return take(decoder, count, out, error);
}

bool decoder_skip(Decoder *decoder, uint64_t count, GError **error)
{
    return take(decoder, count, NULL, error);
}

void decoder_mark(Decoder *decoder)
{
    decoder->mark = decoder->position;
    if (decoder->snappy)
        snappy_stream_mark(decoder->snappy);
}

Descriptor decoder_describe(Decoder *decoder, Object *object, uint64_t offset)
{
    Descriptor descriptor = {
        .length = decoder->position - decoder->mark,
        .object = object_ref(object),
        .offset = offset,
    };
    if (descriptor.length == 0 ||
        (decoder->snappy && snappy_stream_describe(decoder->snappy, &descriptor)))
        return descriptor;

    descriptor.stored = decoder->source.stored;
    descriptor.codec = decoder->source.codec;
    descriptor.decoded = decoder->source.decoded;
    descriptor.skip = decoder->mark;
    return descriptor;
}
