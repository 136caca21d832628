#include "import/scan/sequential_reader.h"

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

struct SequentialReader {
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

static void expect_more(SequentialReader *feed)
{
    uint64_t run = MIN(feed->position - feed->run_start, GIB);
    uint64_t ahead = MAX(AHEAD_LEAST, AHEAD_FACTOR * MAX(run, feed->chunk_size));
    uint64_t start = MAX(feed->expected, feed->position);
    if (start == feed->size || start - feed->position > ahead / 2)
        return;
    feed->expected = MIN(feed->position + ahead, feed->size);
    input_expect(feed->input, start, feed->expected - start);
}

static bool read_stored(SequentialReader *feed, Chunk *chunk, GError **error)
{
    size_t size = MIN(feed->chunk_size, feed->size - feed->position);
    expect_more(feed);
    if (size > 0 && !input_read(feed->input, feed->position, size, feed->stored, error))
        return false;
    *chunk = (Chunk){feed->stored, size, feed->position};
    feed->position += size;
    return true;
}

uint64_t sequential_reader_skip(SequentialReader *feed, uint64_t count)
{
    if (sequential_reader_is_compressed(feed))
        return 0;
    count = MIN(count, feed->size - feed->position);
    feed->position += count;
    if (count > LONG_SKIP) {
        input_expect_nothing(feed->input);
        feed->run_start = feed->expected = feed->position;
    }
    return count;
}

static bool read_gzip(SequentialReader *feed, size_t *size, GError **error)
{
    z_stream *gzip = feed->gzip;
    gzip->next_out = feed->decoded;
    gzip->avail_out = COMPRESSED_CHUNK;
    while (gzip->avail_out == COMPRESSED_CHUNK) {
        if (gzip->avail_in == 0) {
            Chunk stored;
            if (!read_stored(feed, &stored, error))
                return false;
            if (stored.size == 0 && !feed->in_gzip_member)
                break;
            gzip->next_in = stored.bytes;
            gzip->avail_in = stored.size;
        }
        if (!feed->in_gzip_member && *gzip->next_in == 0) { /* padding, which gzip allows */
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
        feed->in_gzip_member = status == Z_OK;
        if (status == Z_STREAM_END)
            inflateReset(gzip);
    }
    *size = COMPRESSED_CHUNK - gzip->avail_out;
    return true;
}

static la_ssize_t on_filter_read(struct archive *, void *data, const void **bytes)
{
    SequentialReader *feed = data;
    Chunk chunk;
    if (feed->filter_error || !read_stored(feed, &chunk, &feed->filter_error))
        return ARCHIVE_FATAL;
    *bytes = chunk.bytes;
    return (la_ssize_t)chunk.size;
}

static bool fail_filter(SequentialReader *feed, GError **error)
{
    if (feed->filter_error) {
        g_propagate_error(error, g_steal_pointer(&feed->filter_error));
        return false;
    }
    const char *cause = archive_error_string(feed->filter);
    if (cause && strstr(cause, "requires too much memory"))
        return fail(error, ERROR_UNSUPPORTED,
                    "its zstd window is over 128 MiB; decompress it with 'zstd -d --long=31'");
    return fail(error, ERROR_INVALID, "the compressed data is truncated or damaged%s%s",
                cause ? ": " : "", cause ? cause : "");
}

static bool read_filter(SequentialReader *feed, size_t *size, GError **error)
{
    la_ssize_t count = archive_read_data(feed->filter, feed->decoded, COMPRESSED_CHUNK);
    *size = MAX(count, 0);
    return count >= 0 || fail_filter(feed, error);
}

bool sequential_reader_read(SequentialReader *feed, Chunk *chunk, GError **error)
{
    if (!sequential_reader_is_compressed(feed))
        return read_stored(feed, chunk, error);

    size_t size = 0;
    if (!(feed->gzip ? read_gzip : read_filter)(feed, &size, error))
        return false;
    *chunk = (Chunk){feed->decoded, size, feed->decoded_count};
    feed->decoded_count += size;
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

static bool start_decoder(SequentialReader *feed, int compressor, GError **error)
{
    feed->decoded = g_malloc(COMPRESSED_CHUNK);
    if (compressor == ARCHIVE_FILTER_GZIP) {
        feed->gzip = g_new0(z_stream, 1);
        return inflateInit2(feed->gzip, MAX_WBITS + 16) == Z_OK ||
               fail(error, ERROR_FAILED, "cannot start zlib");
    }
    struct archive_entry *entry;
    feed->filter = archive_read_new();
    archive_read_support_filter_by_code(feed->filter, compressor);
    archive_read_support_format_raw(feed->filter);
    return (archive_read_open(feed->filter, feed, NULL, on_filter_read, NULL) == ARCHIVE_OK &&
            archive_read_next_header(feed->filter, &entry) == ARCHIVE_OK) ||
           fail_filter(feed, error);
}

SequentialReader *sequential_reader_open(Scan *scan, size_t chunk_size, GError **error)
{
    g_autoptr(SequentialReader) feed = g_new0(SequentialReader, 1);
    feed->input = scan_input(scan);
    feed->size = scan_object(scan)->size;
    input_expect_nothing(feed->input);
    expect_more(feed);

    uint8_t start[MAGIC_SIZE] = {};
    if (feed->size >= sizeof start && !input_read(feed->input, 0, sizeof start, start, error))
        return NULL;
    int compressor = compressor_of(start);
    feed->chunk_size = compressor == ARCHIVE_FILTER_NONE ? chunk_size : COMPRESSED_CHUNK;
    feed->stored = g_malloc(feed->chunk_size);
    if (compressor != ARCHIVE_FILTER_NONE && !start_decoder(feed, compressor, error))
        return NULL;
    return g_steal_pointer(&feed);
}

bool sequential_reader_is_compressed(const SequentialReader *feed)
{
    return feed->decoded != NULL;
}

void sequential_reader_free(SequentialReader *feed)
{
    if (feed->gzip)
        inflateEnd(feed->gzip);
    if (feed->filter) /* or the call would load the library */
        archive_read_free(feed->filter);
    g_clear_error(&feed->filter_error);
    g_free(feed->gzip);
    g_free(feed->decoded);
    g_free(feed->stored);
    g_free(feed);
}
