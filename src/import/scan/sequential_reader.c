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

static void expect_more(SequentialReader *reader)
{
    uint64_t run = MIN(reader->position - reader->run_start, GIB);
    uint64_t ahead = MAX(AHEAD_LEAST, AHEAD_FACTOR * MAX(run, reader->chunk_size));
    uint64_t start = MAX(reader->expected, reader->position);
    if (start == reader->size || start - reader->position > ahead / 2)
        return;
    reader->expected = MIN(reader->position + ahead, reader->size);
    input_expect(reader->input, start, reader->expected - start);
}

static bool read_stored(SequentialReader *reader, Chunk *chunk, GError **error)
{
    size_t size = MIN(reader->chunk_size, reader->size - reader->position);
    expect_more(reader);
    if (size > 0 && !input_read(reader->input, reader->position, size, reader->stored, error))
        return false;
    *chunk = (Chunk){reader->stored, size, reader->position};
    reader->position += size;
    return true;
}

uint64_t sequential_reader_skip(SequentialReader *reader, uint64_t count)
{
    if (sequential_reader_is_compressed(reader))
        return 0;
    count = MIN(count, reader->size - reader->position);
    reader->position += count;
    if (count > LONG_SKIP) {
        input_expect_nothing(reader->input);
        reader->run_start = reader->expected = reader->position;
    }
    return count;
}

static bool read_gzip(SequentialReader *reader, size_t *size, GError **error)
{
    z_stream *gzip = reader->gzip;
    gzip->next_out = reader->decoded;
    gzip->avail_out = COMPRESSED_CHUNK;
    while (gzip->avail_out == COMPRESSED_CHUNK) {
        if (gzip->avail_in == 0) {
            Chunk stored;
            if (!read_stored(reader, &stored, error))
                return false;
            if (stored.size == 0 && !reader->in_gzip_member)
                break;
            gzip->next_in = stored.bytes;
            gzip->avail_in = stored.size;
        }
        if (!reader->in_gzip_member && *gzip->next_in == 0) { /* padding, which gzip allows */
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
        reader->in_gzip_member = status == Z_OK;
        if (status == Z_STREAM_END)
            inflateReset(gzip);
    }
    *size = COMPRESSED_CHUNK - gzip->avail_out;
    return true;
}

static la_ssize_t on_filter_read(struct archive *, void *data, const void **bytes)
{
    SequentialReader *reader = data;
    Chunk chunk;
    if (reader->filter_error || !read_stored(reader, &chunk, &reader->filter_error))
        return ARCHIVE_FATAL;
    *bytes = chunk.bytes;
    return (la_ssize_t)chunk.size;
}

static bool fail_filter(SequentialReader *reader, GError **error)
{
    if (reader->filter_error) {
        g_propagate_error(error, g_steal_pointer(&reader->filter_error));
        return false;
    }
    const char *cause = archive_error_string(reader->filter);
    if (cause && strstr(cause, "requires too much memory"))
        return fail(error, ERROR_UNSUPPORTED,
                    "its zstd window is over 128 MiB; decompress it with 'zstd -d --long=31'");
    return fail(error, ERROR_INVALID, "the compressed data is truncated or damaged%s%s",
                cause ? ": " : "", cause ? cause : "");
}

static bool read_filter(SequentialReader *reader, size_t *size, GError **error)
{
    la_ssize_t count = archive_read_data(reader->filter, reader->decoded, COMPRESSED_CHUNK);
    *size = MAX(count, 0);
    return count >= 0 || fail_filter(reader, error);
}

bool sequential_reader_read(SequentialReader *reader, Chunk *chunk, GError **error)
{
    if (!sequential_reader_is_compressed(reader))
        return read_stored(reader, chunk, error);

    size_t size = 0;
    if (!(reader->gzip ? read_gzip : read_filter)(reader, &size, error))
        return false;
    *chunk = (Chunk){reader->decoded, size, reader->decoded_count};
    reader->decoded_count += size;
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

static bool start_decoder(SequentialReader *reader, int compressor, GError **error)
{
    reader->decoded = g_malloc(COMPRESSED_CHUNK);
    if (compressor == ARCHIVE_FILTER_GZIP) {
        reader->gzip = g_new0(z_stream, 1);
        return inflateInit2(reader->gzip, MAX_WBITS + 16) == Z_OK ||
               fail(error, ERROR_FAILED, "cannot start zlib");
    }
    struct archive_entry *entry;
    reader->filter = archive_read_new();
    archive_read_support_filter_by_code(reader->filter, compressor);
    archive_read_support_format_raw(reader->filter);
    return (archive_read_open(reader->filter, reader, NULL, on_filter_read, NULL) == ARCHIVE_OK &&
            archive_read_next_header(reader->filter, &entry) == ARCHIVE_OK) ||
           fail_filter(reader, error);
}

SequentialReader *sequential_reader_open(Scan *scan, size_t chunk_size, GError **error)
{
    g_autoptr(SequentialReader) reader = g_new0(SequentialReader, 1);
    reader->input = scan_input(scan);
    reader->size = scan_object(scan)->size;
    input_expect_nothing(reader->input);
    expect_more(reader);

    uint8_t start[MAGIC_SIZE] = {};
    if (reader->size >= sizeof start && !input_read(reader->input, 0, sizeof start, start, error))
        return NULL;
    int compressor = compressor_of(start);
    reader->chunk_size = compressor == ARCHIVE_FILTER_NONE ? chunk_size : COMPRESSED_CHUNK;
    reader->stored = g_malloc(reader->chunk_size);
    if (compressor != ARCHIVE_FILTER_NONE && !start_decoder(reader, compressor, error))
        return NULL;
    return g_steal_pointer(&reader);
}

bool sequential_reader_is_compressed(const SequentialReader *reader)
{
    return reader->decoded != NULL;
}

void sequential_reader_free(SequentialReader *reader)
{
    if (reader->gzip)
        inflateEnd(reader->gzip);
    if (reader->filter) /* or the call would load the library */
        archive_read_free(reader->filter);
    g_clear_error(&reader->filter_error);
    g_free(reader->gzip);
    g_free(reader->decoded);
    g_free(reader->stored);
    g_free(reader);
}
