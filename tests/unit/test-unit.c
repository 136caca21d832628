/* Reads from compressed units: how often they decode, and that they end whatever the cache does. */
#include "base/error.h"
#include "base/units.h"
#include "packed.h"

#include <stdatomic.h>
#include <utime.h>
#include <zlib.h>

static _Atomic uint64_t decoded_bytes;
static _Atomic unsigned dropped_percent;

/* The linker puts this in front of cache_put(), which sees every byte that is decoded. */
typeof(cache_put) real_put __asm__("__real_cache_put");
typeof(cache_put) counting_put __asm__("__wrap_cache_put");

void counting_put(Cache *cache, const CacheRange *range, uint8_t *bytes, const CacheRange *source)
{
    uint64_t before = atomic_fetch_add(&decoded_bytes, range->length);
    if (before / KIB * 7 % 101 % 100 < dropped_percent)
        g_free(bytes);
    else
        real_put(cache, range, bytes, source);
}

static Reader *reader_dropping(unsigned percent)
{
    decoded_bytes = 0;
    dropped_percent = percent;
    return test_reader_new();
}

/* Starts `count` reads of random values in random units at once, and checks them all. */
static void assert_reads_at_once(Reader *reader, Packed *const *units, size_t unit_count,
                                 size_t count)
{
    const size_t length = 40 * KIB;
    g_autofree uint8_t *out = g_malloc(count * length);
    g_autofree const uint8_t **expected = g_new(const uint8_t *, count);
    Latch latch = LATCH_INIT;
    for (size_t i = 0; i < count; i++) {
        const Packed *packed = units[random_below(unit_count)];
        Descriptor value = packed->unit;
        value.length = length;
        value.skip = random_below(value.decoded - length + 1);
        expected[i] = packed->plain->data + value.skip;
        reader_start(reader, &(Read){&value, .length = length, .out = out + i * length},
                     latch_add(&latch));
    }
    g_autoptr(GError) error = NULL;
    latch_wait(&latch, &error);
    g_assert_no_error(error);
    for (size_t i = 0; i < count; i++)
        g_assert_cmpmem(out + i * length, length, expected[i], length);
}

static void test_a_page_is_decoded_once_for_all_its_readers(void)
{
    g_autoptr(Packed) page = packed_new(CODEC_ZSTD, make_plain(TEXTURE_TEXT, 6 * MIB), NULL);
    g_autoptr(Reader) reader = reader_dropping(0);
    assert_reads_at_once(reader, &page, 1, 500);
    assert_reads(reader, &page->unit, page->plain->data, 0, page->plain->len);
    g_assert_cmpuint(decoded_bytes, ==, page->plain->len);
}

static void test_reads_finish_whatever_the_cache_drops(void)
{
    const Codec codecs[] = {CODEC_GZIP, CODEC_ZSTD, CODEC_LZ4, CODEC_SNAPPY};
    Packed *pages[G_N_ELEMENTS(codecs)];
    for (unsigned percent = 50; percent <= 100; percent += 50) {
        for (size_t i = 0; i < G_N_ELEMENTS(pages); i++)
            pages[i] = packed_new(codecs[i], make_plain(TEXTURE_PHOTOS, 2 * MIB), NULL);
        g_autoptr(Reader) reader = reader_dropping(percent);
        for (unsigned round = 0; round < 5; round++)
            assert_reads_at_once(reader, pages, G_N_ELEMENTS(pages), 100);
        for (size_t i = 0; i < G_N_ELEMENTS(pages); i++)
            packed_free(pages[i]);
    }
}

static void test_decoders_past_the_memory_budget_take_turns(void)
{
    Packed *pages[16];
    for (size_t i = 0; i < G_N_ELEMENTS(pages); i++)
        pages[i] = packed_new(CODEC_BROTLI, make_plain(TEXTURE_RUNS, 4 * MIB), NULL);
    g_autoptr(Reader) reader = reader_dropping(0);
    assert_reads_at_once(reader, pages, G_N_ELEMENTS(pages), 100);
    for (size_t i = 0; i < G_N_ELEMENTS(pages); i++)
        packed_free(pages[i]);
}

static void test_a_large_file_is_decoded_as_it_is_read_and_once(void)
{
    g_autoptr(Packed) file = packed_new(CODEC_DEFLATE, make_plain(TEXTURE_RUNS, 30 * MIB), NULL);
    g_autoptr(Reader) reader = reader_dropping(0);
    const size_t length = 128 * KIB;
    for (size_t offset = 0; offset < file->plain->len; offset += length) {
        assert_reads(reader, &file->unit, file->plain->data, offset, length);
        g_assert_cmpuint(decoded_bytes, <=, MIN(2 * offset, offset + 8 * MIB) + MIB);
    }
    g_assert_cmpuint(decoded_bytes, ==, file->plain->len);
}

static void test_a_large_page_keeps_pace_where_the_disk_is_too_small(void)
{
    g_autoptr(Packed) page = packed_new(CODEC_ZSTD, make_plain(TEXTURE_RUNS, 30 * MIB), NULL);
    g_autoptr(Reader) reader = reader_dropping(0);
    Descriptor value = page->unit;
    uint8_t out[100];
    value.length = sizeof out;
    for (; value.skip < value.decoded; value.skip += 512 * KIB) {
        Read read = {&value, {.bytes = 100 * GIB}, .length = sizeof out, .out = out};
        g_assert_true(reader_read(reader, &read, NULL));
        g_assert_cmpmem(out, sizeof out, page->plain->data + value.skip, sizeof out);
        g_assert_cmpuint(decoded_bytes, <=, value.skip + 9 * MIB);
    }
}

static void test_more_files_may_be_half_read_than_decoders_are_parked(void)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func((GDestroyNotify)packed_free);
    while (files->len < 20)
        g_ptr_array_add(files, packed_new(CODEC_ZSTD, make_plain(TEXTURE_RUNS, 2 * MIB), NULL));
    g_autoptr(Reader) reader = reader_dropping(0);
    for (size_t offset = 0; offset < 2 * MIB; offset += 300 * KIB) {
        for (unsigned i = 0; i < files->len; i++) {
            const Packed *file = files->pdata[i];
            assert_reads(reader, &file->unit, file->plain->data, offset, KIB);
        }
    }
}

static GError *try_reading_last_byte(Reader *reader, const Descriptor *value)
{
    uint8_t byte = 0;
    GError *error = NULL;
    reader_read(reader, &(Read){value, .offset = value->length - 1, 1, &byte}, &error);
    return error;
}

static void test_a_wrong_crc_fails_each_time(void)
{
    g_autoptr(Packed) file = packed_new(CODEC_DEFLATE, make_plain(TEXTURE_TEXT, 700 * KIB), NULL);
    uint32_t crc = GUINT32_TO_LE(crc32_z(0, file->plain->data, file->plain->len) ^ 1);
    file->unit.detail = g_bytes_new(&crc, sizeof crc);
    g_autoptr(Reader) reader = reader_dropping(0);
    for (unsigned round = 0; round < 2; round++) {
        g_autoptr(GError) error = try_reading_last_byte(reader, &file->unit);
        g_assert_error(error, ROWFS_ERROR, ERROR_INVALID);
        g_assert_true(g_str_has_prefix(error->message, file->unit.object->uri));
        g_assert_nonnull(strstr(error->message, "CRC-32"));
    }
}

static void test_cached_output_does_not_hide_a_changed_file(void)
{
    g_autoptr(Packed) file = packed_new(CODEC_ZSTD, make_plain(TEXTURE_TEXT, KIB), NULL);
    g_autoptr(Reader) reader = reader_dropping(0);
    assert_reads(reader, &file->unit, file->plain->data, 0, KIB);
    g_assert_no_errno(utime(file->unit.object->uri, &(struct utimbuf){1, 1}));
    g_autoptr(GError) error = try_reading_last_byte(reader, &file->unit);
    g_assert_error(error, ROWFS_ERROR, ERROR_CHANGED);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/unit/page-decoded-once", test_a_page_is_decoded_once_for_all_its_readers);
    g_test_add_func("/unit/cache-may-drop", test_reads_finish_whatever_the_cache_drops);
    g_test_add_func("/unit/decoders-take-turns", test_decoders_past_the_memory_budget_take_turns);
    g_test_add_func("/unit/large-file", test_a_large_file_is_decoded_as_it_is_read_and_once);
    g_test_add_func("/unit/large-page", test_a_large_page_keeps_pace_where_the_disk_is_too_small);
    g_test_add_func("/unit/many-half-read",
                    test_more_files_may_be_half_read_than_decoders_are_parked);
    g_test_add_func("/unit/wrong-crc", test_a_wrong_crc_fails_each_time);
    g_test_add_func("/unit/changed-file", test_cached_output_does_not_hide_a_changed_file);
    return run_in_scratch_directory();
}
