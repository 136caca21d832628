#include "packed.h"

#include "base/io.h"
#include "base/units.h"

#include <brotli/encode.h>
#include <bzlib.h>
#include <ftw.h>
#include <lz4.h>
#include <snappy-c.h>
#include <stdio.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

#define UNIT_OFFSET 7

static char *scratch;

size_t random_below(size_t limit)
{
    return g_test_rand_int_range(0, (int)limit);
}

static void append_noise(GByteArray *bytes, size_t count)
{
    size_t start = bytes->len;
    g_byte_array_set_size(bytes, start + count);
    uint64_t state = (uint32_t)g_test_rand_int();
    for (size_t i = 0; i < count; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        bytes->data[start + i] = state >> 56;
    }
}

GByteArray *make_plain(Texture texture, size_t size)
{
    g_autoptr(GByteArray) words = g_byte_array_new();
    append_noise(words, 600);

    GByteArray *plain = g_byte_array_sized_new(size);
    while (plain->len < size) {
        if (texture == TEXTURE_NOISE) {
            append_noise(plain, size);
        } else if (texture == TEXTURE_PHOTOS) {
            g_byte_array_append(plain, words->data, words->len);
            append_noise(plain, random_below(100 * KIB));
        } else if (texture == TEXTURE_TEXT) {
            g_byte_array_append(plain, words->data + 20 * random_below(29), 2 + random_below(18));
            append_noise(plain, random_below(3));
        } else {
            size_t period = 1 + random_below(40);
            const uint8_t *pattern = words->data + random_below(500);
            for (size_t i = random_below(300); i > 0; i--)
                g_byte_array_append(plain, pattern, period);
        }
    }
    return g_byte_array_set_size(plain, size);
}

static size_t encode_zlib(int bits, const uint8_t *plain, size_t size, uint8_t *out, size_t room)
{
    z_stream stream = {.next_in = plain, .avail_in = size, .next_out = out, .avail_out = room};
    g_assert_cmpint(deflateInit2(&stream, 1, Z_DEFLATED, bits, 8, Z_DEFAULT_STRATEGY), ==, Z_OK);
    g_assert_cmpint(deflate(&stream, Z_FINISH), ==, Z_STREAM_END);
    deflateEnd(&stream);
    return room - stream.avail_out;
}

static size_t encode(Codec codec, const uint8_t *plain, size_t size, uint8_t *out, size_t room)
{
    unsigned made = room;
    switch (codec) {
    case CODEC_DEFLATE:
        return encode_zlib(-MAX_WBITS, plain, size, out, room);
    case CODEC_GZIP:
        return encode_zlib(MAX_WBITS + 16, plain, size, out, room);
    case CODEC_BZIP2:
        g_assert_cmpint(BZ2_bzBuffToBuffCompress((char *)out, &made, (char *)plain, size, 1, 0, 0),
                        ==, BZ_OK);
        return made;
    case CODEC_ZSTD:
        return ZSTD_compress(out, room, plain, size, 1);
    case CODEC_BROTLI:
        g_assert_true(BrotliEncoderCompress(1, BROTLI_DEFAULT_WINDOW, BROTLI_MODE_GENERIC, size,
                                            plain, &room, out));
        return room;
    case CODEC_LZ4:
        return LZ4_compress_default((const char *)plain, (char *)out, (int)size, (int)room);
    default:
        g_assert_cmpint(snappy_compress((const char *)plain, size, (char *)out, &room), ==,
                        SNAPPY_OK);
        return room;
    }
}

static void append_big_endian(GByteArray *stored, uint32_t number)
{
    number = GUINT32_TO_BE(number);
    g_byte_array_append(stored, (const uint8_t *)&number, sizeof number);
}

static void append_hadoop_frames(GByteArray *stored, const uint8_t *plain, size_t size)
{
    const size_t block_size = 50 * KIB;
    const size_t frame_size = 3 * block_size;
    for (size_t at = 0; at < size; at += block_size) {
        if (at % frame_size == 0)
            append_big_endian(stored, MIN(frame_size, size - at));
        g_autoptr(GByteArray) block = g_byte_array_new();
        append_encoded(block, CODEC_LZ4, plain + at, MIN(block_size, size - at));
        append_big_endian(stored, block->len);
        g_byte_array_append(stored, block->data, block->len);
    }
}

void append_encoded(GByteArray *stored, Codec codec, const uint8_t *plain, size_t size)
{
    if (codec == CODEC_LZ4_HADOOP) {
        append_hadoop_frames(stored, plain, size);
        return;
    }
    size_t start = stored->len;
    size_t room = size + size / 4 + KIB;
    g_byte_array_set_size(stored, start + room);
    g_byte_array_set_size(stored, start + encode(codec, plain, size, stored->data + start, room));
}

static Object *write_object(const GByteArray *stored)
{
    g_autofree char *path = g_build_filename(scratch, "unit-XXXXXX", NULL);
    g_auto(Fd) fd = g_mkstemp(path);
    g_assert_true(write_all(fd, (uint8_t[UNIT_OFFSET]){}, UNIT_OFFSET));
    g_assert_true(write_all(fd, stored->data, stored->len));

    struct stat status;
    g_assert_no_errno(fstat(fd, &status));
    return object_new(
        &(Object){.uri = path, .size = status.st_size, .mtime = timespec_to_nanos(status.st_mtim)});
}

Packed *packed_new(Codec codec, GByteArray *plain, GByteArray *stored)
{
    if (!stored) {
        stored = g_byte_array_new();
        append_encoded(stored, codec, plain->data, plain->len);
    }
    Packed *packed = g_new(Packed, 1);
    *packed = (Packed){plain, stored,
                       descriptor_of_range(write_object(stored), UNIT_OFFSET, stored->len)};
    packed->unit.codec = codec;
    packed->unit.length = packed->unit.decoded = plain->len;
    return packed;
}

void packed_free(Packed *packed)
{
    descriptor_clear(&packed->unit);
    g_byte_array_unref(packed->stored);
    g_byte_array_unref(packed->plain);
    g_free(packed);
}

Reader *test_reader_new(void)
{
    g_autofree char *cache = g_build_filename(scratch, "cache", NULL);
    return reader_new(&(ReaderOptions){.cache = {cache, 256 * MIB}});
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

int run_in_scratch_directory(void)
{
    scratch = g_dir_make_tmp("rowfs-test-XXXXXX", NULL);
    g_assert_nonnull(scratch);
    int status = g_test_run();
    g_assert_no_errno(nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS));
    g_free(scratch);
    return status;
}

void assert_reads(Reader *reader, const Descriptor *value, const uint8_t *expected, size_t offset,
                  size_t length)
{
    g_autofree uint8_t *out = g_malloc(length);
    g_autoptr(GError) error = NULL;
    reader_read(reader, &(Read){value, .offset = offset, .length = length, .out = out}, &error);
    g_assert_no_error(error);
    g_assert_cmpmem(out, length, expected + offset, length);
}
