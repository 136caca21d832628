#include "read/codec_library.h"

#include "base/error.h"

#include <brotli/decode.h>
#include <bzlib.h>
#include <limits.h>
#include <lz4.h>
#include <string.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

static void advance(CodecSource *source, size_t used, CodecOutput *output, size_t made)
{
    codec_source_advance(source, used);
    output->next += made;
    output->room -= made;
}

/* zlib and bzip2 count in unsigned ints. */
static unsigned narrow(size_t count)
{
    return (unsigned)MIN(count, UINT_MAX);
}

static void *zlib_open(Codec codec)
{
    /* Negative bits mean no wrapper; 32 more, that of gzip or zlib. */
    g_autofree z_stream *stream = g_new0(z_stream, 1);
    if (inflateInit2(stream, codec == CODEC_DEFLATE ? -MAX_WBITS : MAX_WBITS + 32) != Z_OK)
        return NULL;
    return g_steal_pointer(&stream);
}

static bool zlib_step(void *state, CodecSource *source, CodecOutput *output, GError **error)
{
    z_stream *stream = state;
    stream->next_in = source->next;
    stream->avail_in = narrow(source->available);
    stream->next_out = output->next;
    stream->avail_out = narrow(output->room);

    int status = inflate(stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
        return codec_damaged(source->codec, stream->msg ? stream->msg : zError(status), error);
    advance(source, stream->next_in - source->next, output, stream->next_out - output->next);
    output->ended = status == Z_STREAM_END;
    return true;
}

static void zlib_close(void *state)
{
    inflateEnd(state);
    g_free(state);
}

static void *bzip2_open(Codec codec G_GNUC_UNUSED)
{
    g_autofree bz_stream *stream = g_new0(bz_stream, 1);
    return BZ2_bzDecompressInit(stream, 0, 0) == BZ_OK ? g_steal_pointer(&stream) : NULL;
}

static bool bzip2_step(void *state, CodecSource *source, CodecOutput *output, GError **error)
{
    bz_stream *stream = state;
    stream->next_in = (char *)source->next;
    stream->avail_in = narrow(source->available);
    stream->next_out = (char *)output->next;
    stream->avail_out = narrow(output->room);

    int status = BZ2_bzDecompress(stream);
    if (status != BZ_OK && status != BZ_STREAM_END)
        return codec_damaged(source->codec, "a bad block or checksum", error);
    advance(source, (uint8_t *)stream->next_in - source->next, output,
            (uint8_t *)stream->next_out - output->next);
    output->ended = status == BZ_STREAM_END;
    return true;
}

static void bzip2_close(void *state)
{
    BZ2_bzDecompressEnd(state);
    g_free(state);
}

static void *zstd_open(Codec codec G_GNUC_UNUSED)
{
    return ZSTD_createDStream();
}

static bool zstd_step(void *state, CodecSource *source, CodecOutput *output, GError **error)
{
    ZSTD_inBuffer in = {source->next, source->available, 0};
    ZSTD_outBuffer out = {output->next, output->room, 0};
    size_t status = ZSTD_decompressStream(state, &out, &in);
    if (ZSTD_isError(status))
        return codec_damaged(source->codec, ZSTD_getErrorName(status), error);
    advance(source, in.pos, output, out.pos);
    output->ended = status == 0;
    return true;
}

static void zstd_close(void *state)
{
    ZSTD_freeDStream(state);
}

static void *brotli_open(Codec codec G_GNUC_UNUSED)
{
    return BrotliDecoderCreateInstance(NULL, NULL, NULL);
}

static bool brotli_step(void *state, CodecSource *source, CodecOutput *output, GError **error)
{
    BrotliDecoderResult result = BrotliDecoderDecompressStream(
        state, &source->available, &source->next, &output->room, &output->next, NULL);
    if (result == BROTLI_DECODER_RESULT_ERROR)
        return codec_damaged(source->codec,
                             BrotliDecoderErrorString(BrotliDecoderGetErrorCode(state)), error);
    output->ended = result == BROTLI_DECODER_RESULT_SUCCESS;
    return true;
}

static void brotli_close(void *state)
{
    BrotliDecoderDestroyInstance(state);
}

/* A byte of LZ4 makes at most this many. */
#define LZ4_MAX_RATIO 255

/* liblz4 decodes only whole blocks. Hadoop cuts a unit into frames: each is its decoded size, then
 * blocks, each behind its stored size, until that much has come out. */
typedef struct {
    bool framed;
    uint64_t made;       /* by all blocks so far */
    uint64_t frame_left; /* still to come out of this frame */
    uint8_t *block;
    size_t size, given;
} Lz4;

static void *lz4_open(Codec codec G_GNUC_UNUSED)
{
    return g_new0(Lz4, 1);
}

/* Decodes the next block, of which `taken` has already been read. */
static bool lz4_load(Lz4 *lz4, CodecSource *source, uint64_t stored, const void *taken,
                     size_t taken_count, GError **error)
{
    if (stored - taken_count > source->stored - codec_source_position(source))
        return codec_cut_short(source->codec, error);
    uint64_t room = MIN(lz4->frame_left, stored * LZ4_MAX_RATIO);
    if (MAX(stored, room) > LZ4_MAX_INPUT_SIZE)
        return codec_damaged(source->codec, "a block is larger than the format allows", error);

    /* In place, which halves the memory: the input lies at the end, with the margin that keeps the
     * output from catching up with it. */
    size_t size = MAX(stored, room) + stored / 128 + 64;
    g_free(lz4->block);
    lz4->block = g_try_malloc(size);
    if (!lz4->block)
        return fail(error, ERROR_FAILED, "no memory for an LZ4 block of %zu bytes", size);
    uint8_t *in = lz4->block + size - stored;
    memcpy(in, taken, taken_count);
    if (!codec_source_read(source, stored - taken_count, in + taken_count, error))
        return false;

    int made = LZ4_decompress_safe((char *)in, (char *)lz4->block, (int)stored, (int)room);
    if (made < 0)
        return codec_damaged(source->codec, "a bad block", error);
    lz4->size = made;
    lz4->given = 0;
    lz4->made += made;
    lz4->frame_left -= made;
    return true;
}

static bool lz4_load_first(Lz4 *lz4, CodecSource *source, GError **error)
{
    uint32_t sizes[2] = {0};
    size_t taken = 0;
    if (source->codec == CODEC_LZ4_HADOOP && source->stored > sizeof sizes) {
        taken = sizeof sizes;
        if (!codec_source_read(source, taken, sizes, error))
            return false;
        /* A bare block starts with a literal, which would read as a frame of 256 MiB or more. */
        lz4->framed = GUINT32_FROM_BE(sizes[0]) <= source->decoded &&
                      GUINT32_FROM_BE(sizes[1]) <= source->stored - taken;
    }
    lz4->frame_left = lz4->framed ? GUINT32_FROM_BE(sizes[0]) : source->decoded;
    if (lz4->framed)
        return lz4_load(lz4, source, GUINT32_FROM_BE(sizes[1]), "", 0, error);
    return lz4_load(lz4, source, source->stored, sizes, taken, error);
}

static bool lz4_load_next(Lz4 *lz4, CodecSource *source, GError **error)
{
    uint32_t size = 0;
    if (lz4->frame_left == 0) {
        if (!codec_source_read(source, sizeof size, &size, error))
            return false;
        lz4->frame_left = MIN(GUINT32_FROM_BE(size), source->decoded - lz4->made);
    }
    return codec_source_read(source, sizeof size, &size, error) &&
           lz4_load(lz4, source, GUINT32_FROM_BE(size), "", 0, error);
}

static bool lz4_step(void *state, CodecSource *source, CodecOutput *output, GError **error)
{
    Lz4 *lz4 = state;
    if (!lz4->block)
        return lz4_load_first(lz4, source, error);
    if (lz4->given == lz4->size)
        return lz4_load_next(lz4, source, error);

    size_t count = MIN(output->room, lz4->size - lz4->given);
    memcpy(output->next, lz4->block + lz4->given, count);
    advance(source, 0, output, count);
    lz4->given += count;
    output->ended = lz4->given == lz4->size && lz4->made == source->decoded;
    return true;
}

static void lz4_close(void *state)
{
    g_free(((Lz4 *)state)->block);
    g_free(state);
}

const CodecLibrary *codec_library(Codec codec)
{
    static const CodecLibrary libraries[] = {
        [CODEC_DEFLATE] = {zlib_open, zlib_step, zlib_close},
        [CODEC_GZIP] = {zlib_open, zlib_step, zlib_close},
        [CODEC_BZIP2] = {bzip2_open, bzip2_step, bzip2_close},
        [CODEC_ZSTD] = {zstd_open, zstd_step, zstd_close},
        [CODEC_BROTLI] = {brotli_open, brotli_step, brotli_close},
        [CODEC_LZ4] = {lz4_open, lz4_step, lz4_close},
        [CODEC_LZ4_HADOOP] = {lz4_open, lz4_step, lz4_close},
    };
    return codec != CODEC_NONE && codec < G_N_ELEMENTS(libraries) ? &libraries[codec] : NULL;
}
