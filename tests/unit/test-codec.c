/* The decoders against the stock encoders, and the Snappy slices that they describe. */
#include "base/error.h"
#include "base/units.h"
#include "packed.h"
#include "read/codec/codec.h"
#include "read/codec/decoder.h"
#include "read/codec/varint.h"

/* Gives the stored bytes in parts of random size, each in memory of its own for ASan to guard. */
typedef struct {
    const Packed *packed;
    size_t largest_part;
    size_t at, pulled;
    uint8_t *part;
    unsigned rewinds;
    Decoder *decoder;
} SequentialReader;

static bool pull(void *data, const uint8_t **bytes, size_t *count, GError **)
{
    SequentialReader *feed = data;
    size_t wanted = 1 + random_below(feed->largest_part);
    *count = MIN(wanted, feed->packed->stored->len - feed->at);
    g_free(feed->part);
    *bytes = feed->part = g_memdup2(feed->packed->stored->data + feed->at, *count);
    feed->at += *count;
    feed->pulled += *count;
    return true;
}

static void seek(void *data, uint64_t position)
{
    SequentialReader *feed = data;
    g_assert_cmpuint(position, <=, feed->packed->stored->len);
    feed->at = position;
    feed->rewinds += position == 0;
}

static SequentialReader *sequential_reader_new(const Packed *packed, size_t largest_part)
{
    SequentialReader *feed = g_new(SequentialReader, 1);
    const Descriptor *unit = &packed->unit;
    *feed = (SequentialReader){
        packed, largest_part,
        .decoder = decoder_new(unit->codec, unit->stored, unit->decoded, pull, seek, feed)};
    return feed;
}

static void sequential_reader_free(SequentialReader *feed)
{
    decoder_free(feed->decoder);
    g_free(feed->part);
    g_free(feed);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SequentialReader, sequential_reader_free)

/* In a mix of reads and skips of all sizes. */
static void assert_decodes(const Packed *packed, size_t largest_part)
{
    g_autoptr(SequentialReader) feed = sequential_reader_new(packed, largest_part);
    const GByteArray *plain = packed->plain;
    for (size_t at = 0, count; at < plain->len; at += count) {
        count = 1 + random_below((size_t)1 << random_below(18));
        count = MIN(count, plain->len - at);
        g_autofree uint8_t *out = random_below(4) ? g_malloc(count) : NULL;
        g_autoptr(GError) error = NULL;
        if (out)
            decoder_read(feed->decoder, count, out, &error);
        else
            decoder_skip(feed->decoder, count, &error);
        g_assert_no_error(error);
        if (out)
            g_assert_cmpmem(out, count, plain->data + at, count);
    }
    g_assert_false(decoder_skip(feed->decoder, 1, NULL));
}

/* The error, if any, from passing over the whole unit. */
static GError *try_decoding(const Packed *packed)
{
    g_autoptr(SequentialReader) feed = sequential_reader_new(packed, 2 * KIB);
    GError *error = NULL;
    bool decoded = decoder_skip(feed->decoder, packed->unit.decoded, &error);
    g_assert_true(decoded == !error);
    return error;
}

static void assert_refused(const Packed *packed)
{
    g_autoptr(GError) error = try_decoding(packed);
    g_assert_error(error, ROWFS_ERROR, ERROR_INVALID);
    g_assert_nonnull(strstr(error->message, codec_name(packed->unit.codec)));
}

static void test_each_codec_decodes_its_encoder(void)
{
    for (Codec codec = CODEC_DEFLATE; codec <= CODEC_SNAPPY; codec++) {
        for (Texture texture = 0; texture < TEXTURE_COUNT; texture++) {
            size_t size = (codec == CODEC_BZIP2 ? 120 : 600) * KIB + random_below(KIB);
            g_autoptr(Packed) large = packed_new(codec, make_plain(texture, size), NULL);
            assert_decodes(large, 100 * KIB);
            size = 1 + random_below((size_t)8 << (4 * texture));
            g_autoptr(Packed) small = packed_new(codec, make_plain(texture, size), NULL);
            assert_decodes(small, 7);
        }
    }
}

static void test_streams_may_follow_one_another(void)
{
    const Codec codecs[] = {CODEC_GZIP, CODEC_BZIP2, CODEC_ZSTD};
    for (size_t i = 0; i < G_N_ELEMENTS(codecs); i++) {
        GByteArray *plain = make_plain(TEXTURE_TEXT, 9000);
        GByteArray *stored = g_byte_array_new();
        append_encoded(stored, codecs[i], plain->data, 4000);
        append_encoded(stored, codecs[i], plain->data, 0);
        append_encoded(stored, codecs[i], plain->data + 4000, 5000);
        g_autoptr(Packed) packed = packed_new(codecs[i], plain, stored);
        assert_decodes(packed, 100);
    }
}

static void test_hadoop_lz4_may_be_a_bare_block(void)
{
    for (size_t size = 1; size < MIB; size *= 3) {
        g_autoptr(Packed) packed = packed_new(CODEC_LZ4, make_plain(TEXTURE_TEXT, size), NULL);
        packed->unit.codec = CODEC_LZ4_HADOOP;
        assert_decodes(packed, KIB);
    }
}

static void test_lz4_copies_reach_across_the_window(void)
{
    const size_t period = 65000;
    g_autoptr(GByteArray) noise = make_plain(TEXTURE_NOISE, period);
    GByteArray *plain = g_byte_array_new();
    while (plain->len < MIB)
        g_byte_array_append(plain, noise->data, period - random_below(100));
    g_autoptr(Packed) packed = packed_new(CODEC_LZ4, plain, NULL);
    g_assert_cmpuint(packed->stored->len, <, plain->len / 4 * 3);
    assert_decodes(packed, 100 * KIB);
}

static void test_wrong_sizes_are_refused(void)
{
    for (Codec codec = CODEC_DEFLATE; codec <= CODEC_SNAPPY; codec++) {
        g_autoptr(Packed) packed = packed_new(codec, make_plain(TEXTURE_TEXT, 5000), NULL);
        const uint64_t sizes[] = {4999, 5001, 1 << 30, INT64_MAX};
        for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
            packed->unit.decoded = sizes[i];
            assert_refused(packed);
        }
        packed->unit.decoded = packed->plain->len;
        for (size_t cut = 1; cut <= packed->stored->len; cut += 1 + cut / 2) {
            packed->unit.stored = packed->stored->len - cut;
            assert_refused(packed);
        }
    }
}

static void test_damage_never_escapes_the_decoder(void)
{
    for (Codec codec = CODEC_DEFLATE; codec <= CODEC_SNAPPY; codec++) {
        g_autoptr(Packed) packed = packed_new(codec, make_plain(TEXTURE_TEXT, 3000), NULL);
        unsigned refused = 0;
        for (unsigned round = 0; round < 400; round++) {
            uint8_t *byte = &packed->stored->data[random_below(packed->stored->len)];
            uint8_t flipped = 1 + random_below(255);
            *byte ^= flipped;
            g_autoptr(GError) error = try_decoding(packed);
            refused += error_is(error, ERROR_INVALID);
            g_assert_true(!error || error_is(error, ERROR_INVALID));
            *byte ^= flipped;
        }
        bool has_checksum = codec == CODEC_GZIP || codec == CODEC_BZIP2;
        g_assert_cmpuint(refused, >, has_checksum ? 380 : 40);
    }
}

/* Describes the next `length` bytes, which start at `at`, and reads them back whole and in part. */
static Descriptor describe(Reader *reader, SequentialReader *feed, size_t at, size_t length)
{
    const Packed *packed = feed->packed;
    decoder_mark(feed->decoder);
    g_assert_true(decoder_skip(feed->decoder, length, NULL));
    Descriptor value = decoder_describe(feed->decoder, packed->unit.object, packed->unit.offset);
    g_assert_cmpuint(value.length, ==, length);

    assert_reads(reader, &value, packed->plain->data + at, 0, length);
    for (unsigned i = 0; length > 0 && i < 2 + length / (64 * KIB); i++) {
        size_t offset = random_below(length);
        size_t count = 1 + random_below(MIN(length - offset, 200 * KIB));
        assert_reads(reader, &value, packed->plain->data + at, offset, count);
    }
    return value;
}

static void test_described_values_read_back(void)
{
    g_autoptr(Reader) reader = test_reader_new();
    const Codec codecs[] = {CODEC_SNAPPY, CODEC_ZSTD};
    for (size_t i = 0; i < TEXTURE_COUNT * G_N_ELEMENTS(codecs); i++) {
        Codec codec = codecs[i / TEXTURE_COUNT];
        g_autoptr(Packed) packed = packed_new(codec, make_plain(i % TEXTURE_COUNT, 3 * MIB), NULL);
        g_autoptr(SequentialReader) feed = sequential_reader_new(packed, i % 2 ? 100 : 100 * KIB);
        for (size_t at = 0, length; at < packed->plain->len; at += length) {
            length = random_below((size_t)1 << random_below(21));
            length = MIN(length, packed->plain->len - at);
            g_auto(Descriptor) value = describe(reader, feed, at, length);
            g_assert_cmpint(value.codec, !=, CODEC_SNAPPY);
        }
    }
}

/* The stored bytes that values of one size need, over their own. */
static double cost_of_values(Texture texture, size_t length)
{
    g_autoptr(Reader) reader = test_reader_new();
    g_autoptr(Packed) packed = packed_new(CODEC_SNAPPY, make_plain(texture, 40 * length), NULL);
    g_autoptr(SequentialReader) feed = sequential_reader_new(packed, 100 * KIB);
    double stored = 0;
    for (size_t at = 0; at < packed->plain->len; at += length) {
        g_auto(Descriptor) value = describe(reader, feed, at, length);
        g_assert_cmpuint(value.stored, <=, length + 65 * KIB);
        g_assert_cmpuint(value.detail ? g_bytes_get_size(value.detail) : 0, <=, 6);
        stored += (double)value.stored;
    }
    return stored / packed->plain->len;
}

static void test_a_slice_costs_about_its_value(void)
{
    g_assert_cmpfloat(cost_of_values(TEXTURE_NOISE, 4000), <, 1.001);
    g_assert_cmpfloat(cost_of_values(TEXTURE_NOISE, 100000), <, 1.001);
    g_assert_cmpfloat(cost_of_values(TEXTURE_PHOTOS, 100000), <, 1.15);
    g_assert_cmpfloat(cost_of_values(TEXTURE_TEXT, 100000), <, 1);
}

static void test_a_seek_in_a_large_value_costs_about_a_block(void)
{
    g_autoptr(Reader) reader = test_reader_new();
    for (Texture texture = 0; texture < TEXTURE_COUNT; texture++) {
        g_autoptr(Packed) packed = packed_new(CODEC_SNAPPY, make_plain(texture, 6 * MIB), NULL);
        g_autoptr(SequentialReader) feed = sequential_reader_new(packed, 100 * KIB);
        g_assert_true(decoder_skip(feed->decoder, 1234, NULL));
        g_auto(Descriptor) value = describe(reader, feed, 1234, 5 * MIB);
        g_assert_cmpuint(g_bytes_get_size(value.detail), <, value.length / 5000);
        for (size_t offset = 0; offset < value.length; offset += 64 * KIB)
            g_assert_cmpuint(codec_snappy_slice.locate(&value, offset, 4 * KIB).length, <,
                             130 * KIB);
    }
}

/* Snappy with the longest form of every header, as no stock encoder writes it. */
typedef struct {
    GByteArray *plain, *stored;
} Handmade;

static void add_header(Handmade *made, uint8_t tag, uint32_t number)
{
    number = GUINT32_TO_LE(number);
    g_byte_array_append(made->stored, &tag, 1);
    g_byte_array_append(made->stored, (const uint8_t *)&number, sizeof number);
}

static void add_literal(Handmade *made, size_t length)
{
    g_autoptr(GByteArray) noise = make_plain(TEXTURE_NOISE, length);
    add_header(made, 63 << 2, length - 1);
    g_byte_array_append(made->stored, noise->data, length);
    g_byte_array_append(made->plain, noise->data, length);
}

static void add_copy(Handmade *made, size_t distance, size_t length)
{
    add_header(made, (length - 1) << 2 | 3, distance);
    for (size_t i = 0; i < length; i++) {
        uint8_t byte = made->plain->data[made->plain->len - distance];
        g_byte_array_append(made->plain, &byte, 1);
    }
}

static Packed *finish_handmade(Handmade *made)
{
    uint8_t preamble[VARINT_MAX_BYTES];
    g_byte_array_prepend(made->stored, preamble, varint_put(preamble, made->plain->len) - preamble);
    return packed_new(CODEC_SNAPPY, made->plain, made->stored);
}

static void test_copies_may_reach_to_the_start(void)
{
    Handmade made = {g_byte_array_new(), g_byte_array_new()};
    while (made.plain->len < 3 * MIB) {
        add_literal(&made, 1 + random_below(20 * KIB));
        add_copy(&made, 1 + random_below(made.plain->len), 1 + random_below(64));
    }
    g_autoptr(Packed) packed = finish_handmade(&made);
    assert_decodes(packed, 100 * KIB);

    g_autoptr(Reader) reader = test_reader_new();
    g_autoptr(SequentialReader) feed = sequential_reader_new(packed, 100 * KIB);
    unsigned from_whole_unit = 0;
    for (size_t at = 0; at < 3 * MIB; at += 32 * KIB) {
        g_auto(Descriptor) value = describe(reader, feed, at, 32 * KIB);
        from_whole_unit += value.codec == CODEC_SNAPPY;
    }
    g_assert_cmpuint(from_whole_unit, >, 0);
    g_assert_true(feed->rewinds >= 1 && feed->rewinds <= 3);
}

static void test_skipping_noise_reads_little_of_it(void)
{
    g_autoptr(Packed) packed = packed_new(CODEC_SNAPPY, make_plain(TEXTURE_NOISE, 3 * MIB), NULL);
    g_autoptr(SequentialReader) feed = sequential_reader_new(packed, 256);
    g_assert_true(decoder_skip(feed->decoder, packed->plain->len, NULL));
    g_assert_cmpuint(feed->pulled, <, packed->stored->len / 20);

    packed->unit.stored--;
    assert_refused(packed);
}

static void test_copies_find_what_was_skipped(void)
{
    for (unsigned round = 0; round < 8; round++) {
        Handmade made = {g_byte_array_new(), g_byte_array_new()};
        g_autoptr(GArray) copies = g_array_new(false, false, sizeof(size_t));
        while (made.plain->len < 2 * MIB) {
            for (size_t left = 1 + random_below(4); left > 0; left--)
                add_literal(&made, 1 + random_below(40 * KIB));
            g_array_append_vals(copies, &(size_t){made.plain->len}, 1);
            add_copy(&made, 1 + random_below(MIN(made.plain->len, 64 * KIB)), 64);
        }
        g_autoptr(Packed) packed = finish_handmade(&made);
        g_autoptr(SequentialReader) feed = sequential_reader_new(packed, 256);
        uint8_t out[64];
        for (size_t i = 0, at = 0; i < copies->len; i++, at += sizeof out) {
            g_assert_true(decoder_skip(feed->decoder, g_array_index(copies, size_t, i) - at, NULL));
            at = g_array_index(copies, size_t, i);
            g_assert_true(decoder_read(feed->decoder, sizeof out, out, NULL));
            g_assert_cmpmem(out, sizeof out, packed->plain->data + at, sizeof out);
        }
        g_assert_cmpuint(feed->rewinds, ==, 0);
    }
}

static void test_a_value_within_one_literal_is_a_plain_range(void)
{
    Handmade made = {g_byte_array_new(), g_byte_array_new()};
    add_literal(&made, MIB);
    g_autoptr(Packed) packed = finish_handmade(&made);
    g_autoptr(Reader) reader = test_reader_new();
    g_autoptr(SequentialReader) feed = sequential_reader_new(packed, 100 * KIB);
    g_assert_true(decoder_skip(feed->decoder, 4, NULL));
    g_auto(Descriptor) value = describe(reader, feed, 4, MIB - 8);
    g_assert_cmpint(value.codec, ==, CODEC_NONE);
    g_assert_cmpuint(value.stored, ==, value.length);
}

static void test_countless_literals_still_give_tight_slices(void)
{
    Handmade made = {g_byte_array_new(), g_byte_array_new()};
    while (made.plain->len < 400 * KIB)
        add_literal(&made, 8);
    g_autoptr(Packed) packed = finish_handmade(&made);
    g_autoptr(Reader) reader = test_reader_new();
    g_autoptr(SequentialReader) feed = sequential_reader_new(packed, 100);
    const size_t length = 40 * KIB;
    for (size_t at = 0; at < packed->plain->len; at += length) {
        g_auto(Descriptor) value = describe(reader, feed, at, length);
        g_assert_cmpuint(value.stored, <=, (length / 8 + 1) * 13);
    }
}

static void test_a_damaged_slice_detail_stays_within_bounds(void)
{
    g_autoptr(Reader) reader = test_reader_new();
    g_autoptr(Packed) packed = packed_new(CODEC_SNAPPY, make_plain(TEXTURE_TEXT, 400 * KIB), NULL);
    g_autoptr(SequentialReader) feed = sequential_reader_new(packed, 100 * KIB);
    g_auto(Descriptor) value = describe(reader, feed, 0, packed->plain->len);

    unsigned refused = 0;
    for (unsigned round = 0; round < 500; round++) {
        size_t size = 1 + random_below(g_bytes_get_size(value.detail));
        uint8_t *bytes = g_memdup2(g_bytes_get_data(value.detail, NULL), size);
        bytes[random_below(size)] = random_below(256);
        g_autoptr(GBytes) detail = g_bytes_new_take(bytes, size);
        Descriptor damaged = value;
        damaged.detail = detail;

        uint8_t out[100];
        Read read = {&damaged, .offset = random_below(value.length - sizeof out), sizeof out, out};
        Span span = codec_snappy_slice.locate(&damaged, read.offset, read.length);
        g_assert_cmpuint(span.offset + span.length, <=, value.offset + value.stored);
        refused += !reader_read(reader, &read, NULL);
    }
    g_assert_cmpuint(refused, >, 100);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/codec/each-decodes-its-encoder", test_each_codec_decodes_its_encoder);
    g_test_add_func("/codec/streams-may-follow", test_streams_may_follow_one_another);
    g_test_add_func("/codec/hadoop-lz4-may-be-bare", test_hadoop_lz4_may_be_a_bare_block);
    g_test_add_func("/codec/lz4-far-copies", test_lz4_copies_reach_across_the_window);
    g_test_add_func("/codec/wrong-sizes-are-refused", test_wrong_sizes_are_refused);
    g_test_add_func("/codec/damage-never-escapes", test_damage_never_escapes_the_decoder);
    g_test_add_func("/codec/described-values-read-back", test_described_values_read_back);
    g_test_add_func("/snappy/slice-costs-its-value", test_a_slice_costs_about_its_value);
    g_test_add_func("/snappy/seek-costs-a-block", test_a_seek_in_a_large_value_costs_about_a_block);
    g_test_add_func("/snappy/far-copies", test_copies_may_reach_to_the_start);
    g_test_add_func("/snappy/skips-read-little", test_skipping_noise_reads_little_of_it);
    g_test_add_func("/snappy/copies-from-skipped", test_copies_find_what_was_skipped);
    g_test_add_func("/snappy/one-literal", test_a_value_within_one_literal_is_a_plain_range);
    g_test_add_func("/snappy/countless-literals", test_countless_literals_still_give_tight_slices);
    g_test_add_func("/snappy/damaged-detail", test_a_damaged_slice_detail_stays_within_bounds);
    return run_in_scratch_directory();
}
