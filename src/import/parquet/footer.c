/* footer.c - finds a file's footer, reads it, and checks its row groups against the limits. */
#include "import/parquet/footer.h"

#include "import/parquet/bounds.h"

#include <inttypes.h>
#include <string.h>

/* This much is fetched early. It is little enough to stay in memory while a long footer is read. */
#define HEAD_START (4 * MIB)

/* Enough for most footers to come with the first request. */
#define TAIL_SIZE (64 * KIB)
#define TRAILER_SIZE 8 /* the footer's length, and the magic */

void footer_free(Footer *footer)
{
    g_clear_pointer(&footer->schema, schema_free);
    g_array_unref(footer->row_counts);
    g_array_unref(footer->chunks);
    g_free(footer->huggingface);
    g_free(footer);
}

static bool refuse_encrypted(GError **error)
{
    return fail(error, ERROR_UNSUPPORTED,
                "the file is encrypted, which rowfs does not read; give it a decrypted copy");
}

static bool find_codec(int64_t number, Codec *codec, GError **error)
{
    enum {
        LZO = 3
    };
    static const Codec codecs[] = {
        [0] = CODEC_NONE,       [1] = CODEC_SNAPPY, [2] = CODEC_GZIP, [4] = CODEC_BROTLI,
        [5] = CODEC_LZ4_HADOOP, [6] = CODEC_ZSTD,   [7] = CODEC_LZ4,
    };
    if (number == LZO)
        return fail(error, ERROR_UNSUPPORTED,
                    "LZO compression is not supported; rewrite the file with Snappy");
    if ((uint64_t)number >= G_N_ELEMENTS(codecs))
        return fail(error, ERROR_UNSUPPORTED, "compression codec %" PRId64 " is unknown", number);
    *codec = codecs[number];
    return true;
}

static bool read_chunk_metadata(Thrift *value, ColumnChunk *chunk, GError **error)
{
    int64_t codec = 0;
    int64_t dictionary = 0;
    for (Thrift field = thrift_struct(value); thrift_next(&field);) {
        if (field.id == 4)
            codec = thrift_integer(&field);
        else if (field.id == 5)
            chunk->triplet_count = thrift_count(&field);
        else if (field.id == 9)
            chunk->offset = thrift_count(&field);
        else if (field.id == 11)
            dictionary = thrift_integer(&field);
    }
    /* Some writers give a missing dictionary the offset 0. */
    if (dictionary > 0 && (uint64_t)dictionary < chunk->offset)
        chunk->offset = dictionary;
    return find_codec(codec, &chunk->codec, error);
}

static bool read_chunk(Thrift *value, Footer *footer, GError **error)
{
    ColumnChunk chunk = {};
    for (Thrift field = thrift_struct(value); thrift_next(&field);) {
        if (field.id == 1) {
            g_autofree char *empty_path = thrift_string(&field, 0);
            if (!empty_path && page_stream_check(field.stream, NULL))
                return fail(error, ERROR_UNSUPPORTED,
                            "it only describes other Parquet files: name those instead");
        } else if (field.id == 3 && !read_chunk_metadata(&field, &chunk, error)) {
            return false;
        }
    }
    if (footer->chunks->len == MAX_CHUNKS)
        return fail(error, ERROR_UNSUPPORTED, "more than %d column chunks", MAX_CHUNKS);
    g_array_append_val(footer->chunks, chunk);
    return true;
}

/* A few bytes can stand for billions of values, which would fill the disk before any other limit
 * was reached. The group's chunks are those from `first` on. */
static bool check_group_size(const Footer *footer, size_t first, uint64_t row_count, GError **error)
{
    if (row_count > MAX_GROUP_ROWS)
        return fail(error, ERROR_UNSUPPORTED, "a row group has more than %d rows", MAX_GROUP_ROWS);
    uint64_t values = 0;
    for (size_t i = first; i < footer->chunks->len && values <= MAX_GROUP_VALUES; i++)
        values += g_array_index(footer->chunks, ColumnChunk, i).triplet_count;
    return values <= MAX_GROUP_VALUES ||
           fail(error, ERROR_UNSUPPORTED, "a row group has more than %" PRIu64 " values",
                MAX_GROUP_VALUES);
}

static bool read_row_group(Thrift *value, Footer *footer, GError **error)
{
    size_t first = footer->chunks->len;
    uint64_t row_count = 0;
    for (Thrift field = thrift_struct(value); thrift_next(&field);) {
        if (field.id == 1) {
            for (Thrift chunk = thrift_list(&field); thrift_next(&chunk);)
                if (!read_chunk(&chunk, footer, error))
                    return false;
        } else if (field.id == 3) {
            row_count = thrift_count(&field);
        }
    }

    size_t chunk_count = footer->chunks->len - first;
    if (!footer->schema || chunk_count != footer->schema->leaves->len)
        page_stream_fail(value->stream, "a row group's columns are not those of the schema");
    else if (chunk_count == 0 && row_count > 0)
        page_stream_fail(value->stream, "a row group has rows but no columns");
    else if (chunk_count > 0)
        g_array_append_val(footer->row_counts, row_count);
    return check_group_size(footer, first, row_count, error);
}

static bool read_key_value(Thrift *value, Footer *footer, GError **error)
{
    g_autofree char *key = NULL;
    for (Thrift field = thrift_struct(value); thrift_next(&field);) {
        if (field.id == 1 && !key)
            key = thrift_string(&field, MAX_NAME_SIZE);
        else if (field.id == 2 && !footer->huggingface && g_strcmp0(key, "huggingface") == 0 &&
                 !(footer->huggingface = thrift_string(&field, MAX_METADATA_SIZE)))
            return page_stream_check(field.stream, error) &&
                   fail(error, ERROR_UNSUPPORTED,
                        "its Hugging Face metadata passes the limit of %d MiB",
                        (int)(MAX_METADATA_SIZE / MIB));
    }
    return true;
}

static bool read_file_metadata(PageStream *stream, Footer *footer, GError **error)
{
    for (Thrift field = thrift_open(stream); thrift_next(&field);) {
        if (field.id == 2 && !footer->schema) {
            footer->schema = schema_read(&field, error);
            if (!footer->schema)
                return false;
        } else if (field.id == 4) {
            for (Thrift group = thrift_list(&field); thrift_next(&group);)
                if (!read_row_group(&group, footer, error))
                    return false;
        } else if (field.id == 5) {
            for (Thrift entry = thrift_list(&field); thrift_next(&entry);)
                if (!read_key_value(&entry, footer, error))
                    return false;
        } else if (field.id == 8) {
            return refuse_encrypted(error);
        }
    }
    if (!footer->schema)
        page_stream_fail(stream, "the schema is missing");
    return page_stream_check(stream, error);
}

/* Leaves the stream at the footer, and the input expecting all that is still to be read. */
static bool find_footer(PageStream *stream, Input *input, GError **error)
{
    uint64_t size = input_object(input)->size;
    if (size < PARQUET_MAGIC_SIZE + TRAILER_SIZE)
        return fail(error, ERROR_INVALID, "too short for a Parquet file");

    /* Every column is read, so the first pages can travel while the footer does. */
    uint64_t tail = size - MIN(size, TAIL_SIZE);
    uint64_t head = MIN(tail, HEAD_START);
    input_expect(input, 0, head);

    /* Reading the tail's first byte brings all of it into the stream's buffer. */
    page_stream_open(stream, tail, size - tail);
    page_stream_byte(stream);

    char magic[PARQUET_MAGIC_SIZE];
    uint64_t end = size - TRAILER_SIZE;
    page_stream_open(stream, end, TRAILER_SIZE);
    uint32_t length = page_stream_u32(stream);
    page_stream_read(stream, sizeof magic, magic);
    if (!page_stream_check(stream, error))
        return false;

    if (memcmp(magic, PARQUET_MAGIC_ENCRYPTED, sizeof magic) == 0)
        return refuse_encrypted(error);
    if (memcmp(magic, PARQUET_MAGIC, sizeof magic) != 0)
        return fail(error, ERROR_INVALID,
                    "no Parquet footer: the file is truncated or not Parquet");
    if (length > end - PARQUET_MAGIC_SIZE)
        return fail(error, ERROR_INVALID, "the Parquet footer is longer than the file");
    if (length > MAX_FOOTER_SIZE)
        return fail(error, ERROR_UNSUPPORTED, "the Parquet footer passes the limit of %d MiB",
                    (int)(MAX_FOOTER_SIZE / MIB));

    uint64_t start = end - length;
    if (start < tail) {
        input_expect_nothing(input);
        input_expect(input, start, tail - start);
        input_expect(input, 0, start);
    } else {
        input_expect(input, head, tail - head);
    }
    page_stream_open(stream, start, length);
    return true;
}

Footer *footer_read(PageStream *stream, Input *input, GError **error)
{
    if (!find_footer(stream, input, error))
        return NULL;

    g_autoptr(Footer) footer = g_new0(Footer, 1);
    footer->row_counts = g_array_new(false, false, sizeof(uint64_t));
    footer->chunks = g_array_new(false, false, sizeof(ColumnChunk));
    footer->offset = page_stream_offset(stream);
    if (!read_file_metadata(stream, footer, error)) {
        g_prefix_error(error, "Parquet footer: ");
        return NULL;
    }
    return g_steal_pointer(&footer);
}
