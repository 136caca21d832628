#include "read/codec/library.h"

#include <brotli/decode.h>
#include <bzlib.h>
#include <limits.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

static void advance(CodecSource *source, size_t used, CodecOutput *output, size_t made)
{
    codec_source_advance(source, used);
    output->next += made;
    output->space -= made;
}

/* zlib and bzip2 count in unsigned ints. */
static unsigned to_unsigned(size_t count)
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
    stream->avail_in = to_unsigned(source->available);
    stream->next_out = output->next;
    stream->avail_out = to_unsigned(output->space);

    /* Z_FINISH spares a stream that ends in this step its window. Others go on as usual. */
    int status = inflate(stream, Z_FINISH);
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

static void *bzip2_open(Codec)
{
    g_autofree bz_stream *stream = g_new0(bz_stream, 1);
    return BZ2_bzDecompressInit(stream, 0, 0) == BZ_OK ? g_steal_pointer(&stream) : NULL;
}

static bool bzip2_step(void *state, CodecSource *source, CodecOutput *output, GError **error)
{
    bz_stream *stream = state;
    stream->next_in = (char *)source->next;
    stream->avail_in = to_unsigned(source->available);
    stream->next_out = (char *)output->next;
    stream->avail_out = to_unsigned(output->space);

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

static void *zstd_open(Codec)
{
    return ZSTD_createDStream();
}

static bool zstd_step(void *state, CodecSource *source, CodecOutput *output, GError **error)
{
    ZSTD_inBuffer in = {source->next, source->available, 0};
    ZSTD_outBuffer out = {output->next, output->space, 0};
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

static void *brotli_open(Codec)
{
    return BrotliDecoderCreateInstance(NULL, NULL, NULL);
}

static bool brotli_step(void *state, CodecSource *source, CodecOutput *output, GError **error)
{
    BrotliDecoderResult result = BrotliDecoderDecompressStream(
        state, &source->available, &source->next, &output->space, &output->next, NULL);
    if (result == BROTLI_DECODER_RESULT_ERROR) {
        BrotliDecoderErrorCode code = BrotliDecoderGetErrorCode(state);
        return codec_damaged(source->codec, BrotliDecoderErrorString(code), error);
    }
    output->ended = result == BROTLI_DECODER_RESULT_SUCCESS;
    return true;
}

static void brotli_close(void *state)
{
    BrotliDecoderDestroyInstance(state);
}

const CodecLibrary *codec_library(Codec codec)
{
    static const CodecLibrary libraries[] = {
        [CODEC_DEFLATE] = {zlib_open, zlib_step, zlib_close},
        [CODEC_GZIP] = {zlib_open, zlib_step, zlib_close},
        [CODEC_BZIP2] = {bzip2_open, bzip2_step, bzip2_close},
        [CODEC_ZSTD] = {zstd_open, zstd_step, zstd_close},
        [CODEC_BROTLI] = {brotli_open, brotli_step, brotli_close},
    };
    if (codec == CODEC_LZ4 || codec == CODEC_LZ4_HADOOP)
        return &codec_lz4;
    return codec != CODEC_NONE && codec < G_N_ELEMENTS(libraries) ? &libraries[codec] : NULL;
}
