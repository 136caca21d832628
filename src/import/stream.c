#include "import/stream.h"

#include "base/error.h"
#include "base/units.h"

#include <archive.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#define COMPRESSED_CHUNK (256 * KIB)

/* Passing over more than this costs more than the round trip that avoids it. */
#define LONG_SKIP (16 * MIB)

/* Fetches run ahead by a multiple of the bytes passed since the last long skip. That soon fills the
 * link, yet takes little of a video that follows its small caption. */
#define AHEAD_FACTOR 16
#define AHEAD_LEAST (128 * KIB)

struct Stream {
    Input *input;
    uint64_t size;
    uint64_t position;  /* of the next stored byte */
    uint64_t run_start; /* where the last long skip ended */
    uint64_t expected;  /* where the spans given to `input` end */
    uint8_t *stored;
    size_t chunk_size;

    uint8_t *decoded; /* NULL if the object is not compressed */
    uint64_t decoded_count;
    z_stream *gzip; /* libarchive does not check gzip's CRC */
    bool in_gzip_member;
    struct archive *filter; /* for the other compressors */
    GError *filter_error;   /* why its read callback failed */
};

static void expect_more(Stream *stream)
{
    uint64_t run = MIN(stream->position - stream->run_start, GIB);
    uint64_t ahead = MAX(AHEAD_LEAST, AHEAD_FACTOR * MAX(run, stream->chunk_size));
    uint64_t start = MAX(stream->expected, stream->position);
    if (start == stream->size || start - stream->position > ahead / 2)
        return;
    stream->expected = MIN(stream->position + ahead, stream->size);
    input_expect(stream->input, start, stream->expected - start);
}

static bool read_stored(Stream *stream, Chunk *chunk, GError **error)
{
    size_t size = MIN(stream->chunk_size, stream->size - stream->position);
    expect_more(stream);
    if (size > 0 && !input_read(stream->input, stream->position, size, stream->stored, error))
        return false;
    *chunk = (Chunk){stream->stored, size, stream->position};
    stream->position += size;
    return true;
}

uint64_t stream_skip(Stream *stream, uint64_t count)
{
    if (stream_is_compressed(stream))
        return 0;
    count = MIN(count, stream->size - stream->position);
    stream->position += count;
    if (count > LONG_SKIP) {
        input_expect_nothing(stream->input);
        stream->run_start = stream->expected = stream->position;
    }
    return count;
}

static bool read_gzip(Stream *stream, size_t *size, GError **error)
{
    z_stream *gzip = stream->gzip;
    gzip->next_out = stream->decoded;
    gzip->avail_out = COMPRESSED_CHUNK;
    while (gzip->avail_out == COMPRESSED_CHUNK) {
        if (gzip->avail_in == 0) {
            Chunk stored;
            if (!read_stored(stream, &stored, error))
                return false;
            if (stored.size == 0 && !stream->in_gzip_member)
                break;
            gzip->next_in = stored.bytes;
            gzip->avail_in = stored.size;
        }
        if (!stream->in_gzip_member && *gzip->next_in == 0) { /* padding, which gzip allows */
            gzip->next_in++;
            gzip->avail_in--;
            continue;
        }
        int status = inflate(gzip, Z_NO_FLUSH);
        if (status == Z_BUF_ERROR)
            return fail(error, ERROR_INVALID, "the gzip data is truncated");
        if (status != Z_OK && status != Z_STREAM_END)
            return fail(error, ERROR_INVALID, "the gzip data is damaged: %s",
                        gzip->msg ? gzip->msg : zError(status));
        stream->in_gzip_member = status == Z_OK;
        if (status == Z_STREAM_END)
            inflateReset(gzip);
    }
    *size = COMPRESSED_CHUNK - gzip->avail_out;
    return true;
}

static la_ssize_t feed_filter(struct archive *filter G_GNUC_UNUSED, void *data, const void **bytes)
{
    Stream *stream = data;
    Chunk chunk;
    if (stream->filter_error || !read_stored(stream, &chunk, &stream->filter_error))
        return ARCHIVE_FATAL;
    *bytes = chunk.bytes;
    return (la_ssize_t)chunk.size;
}

static bool fail_filter(Stream *stream, GError **error)
{
    if (stream->filter_error) {
        g_propagate_error(error, g_steal_pointer(&stream->filter_error));
        return false;
    }
    const char *cause = archive_error_string(stream->filter);
    return fail(error, ERROR_INVALID, "the compressed data is truncated or damaged%s%s",
                cause ? ": " : "", cause ? cause : "");
}

static bool read_filter(Stream *stream, size_t *size, GError **error)
{
    la_ssize_t count = archive_read_data(stream->filter, stream->decoded, COMPRESSED_CHUNK);
    *size = MAX(count, 0);
    return count >= 0 || fail_filter(stream, error);
}

bool stream_read(Stream *stream, Chunk *chunk, GError **error)
{
    if (!stream_is_compressed(stream))
        return read_stored(stream, chunk, error);

    size_t size = 0;
    if (!(stream->gzip ? read_gzip : read_filter)(stream, &size, error))
        return false;
    *chunk = (Chunk){stream->decoded, size, stream->decoded_count};
    stream->decoded_count += size;
    return true;
}

#define MAGIC_SIZE 10

/* Each test is long enough that no tar member's name, nor a header line, passes it. */
static int compressor_of(const uint8_t start[MAGIC_SIZE])
{
    if (memcmp(start, "\x1f\x8b\x08", 3) == 0)
        return ARCHIVE_FILTER_GZIP;
    if (memcmp(start, "BZh", 3) == 0 && memcmp(start + 4, "1AY&SY", 6) == 0)
        return ARCHIVE_FILTER_BZIP2;
    if (memcmp(start, "\xfd\x37zXZ", 6) == 0)
        return ARCHIVE_FILTER_XZ;
    /* pzstd starts with a skippable frame. */
    if (memcmp(start, "\x28\xb5\x2f\xfd", 4) == 0 || memcmp(start, "\x50\x2a\x4d\x18", 4) == 0)
        return ARCHIVE_FILTER_ZSTD;
    if (memcmp(start, "\x04\x22\x4d\x18", 4) == 0)
        return ARCHIVE_FILTER_LZ4;
    return ARCHIVE_FILTER_NONE;
}

static bool start_decoder(Stream *stream, int compressor, GError **error)
{
    stream->decoded = g_malloc(COMPRESSED_CHUNK);
    if (compressor == ARCHIVE_FILTER_GZIP) {
        stream->gzip = g_new0(z_stream, 1);
        return inflateInit2(stream->gzip, MAX_WBITS + 16) == Z_OK ||
               fail(error, ERROR_FAILED, "cannot start zlib");
    }
    struct archive_entry *entry;
    stream->filter = archive_read_new();
    archive_read_support_filter_by_code(stream->filter, compressor);
    archive_read_support_format_raw(stream->filter);
    return (archive_read_open(stream->filter, stream, NULL, feed_filter, NULL) == ARCHIVE_OK &&
            archive_read_next_header(stream->filter, &entry) == ARCHIVE_OK) ||
           fail_filter(stream, error);
}

Stream *stream_open(Scan *scan, size_t chunk_size, GError **error)
{
    g_autoptr(Stream) stream = g_new0(Stream, 1);
    stream->input = scan_input(scan);
    stream->size = scan_object(scan)->size;
    input_expect_nothing(stream->input);
    expect_more(stream);

    uint8_t start[MAGIC_SIZE] = {0};
    if (stream->size >= sizeof start && !input_read(stream->input, 0, sizeof start, start, error))
        return NULL;
    int compressor = compressor_of(start);
    stream->chunk_size = compressor == ARCHIVE_FILTER_NONE ? chunk_size : COMPRESSED_CHUNK;
    stream->stored = g_malloc(stream->chunk_size);
    if (compressor != ARCHIVE_FILTER_NONE && !start_decoder(stream, compressor, error))
        return NULL;
    return g_steal_pointer(&stream);
}

bool stream_is_compressed(const Stream *stream)
{
    return stream->decoded != NULL;
}

void stream_free(Stream *stream)
{
    if (stream->gzip)
        inflateEnd(stream->gzip);
    archive_read_free(stream->filter);
    g_clear_error(&stream->filter_error);
    g_free(stream->gzip);
    g_free(stream->decoded);
    g_free(stream->stored);
    g_free(stream);
}
