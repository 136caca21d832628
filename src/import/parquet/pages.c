/* pages.c - walks the pages of a column chunk, and pairs their levels with their values. */
#include "import/parquet/pages.h"

#include <inttypes.h>

/* How many triplets are decoded between looks at the scratch files. */
#define TRIPLET_BATCH 4096

typedef struct {
    Decoding *decoding;
    Codec codec;
    uint64_t triplets_left;
    uint64_t rows;
    DecodedChunk triplets;
} Pages;

static unsigned level_width(uint8_t maximum)
{
    return maximum == 0 ? 0 : g_bit_storage(maximum);
}

/* Holds one section of levels, and returns its size. */
static uint64_t hold_levels(const Decoding *decoding, const PageHeader *page,
                            const LevelsHeader *header, uint8_t maximum)
{
    uint64_t size = 0;
    if (page->type == PAGE_DATA_V2)
        size = header->size;
    else if (maximum > 0 && header->encoding == ENCODING_BIT_PACKED)
        size = ((uint64_t)page->count * level_width(maximum) + 7) / 8;
    else if (maximum > 0 && header->encoding == ENCODING_RLE)
        size = page_stream_u32(decoding->stream);
    else if (maximum > 0)
        page_stream_fail(decoding->stream, "its levels have an unknown encoding");
    decoding_hold(decoding, size);
    return size;
}

static RunDecoder open_levels(const uint8_t *bytes, size_t size, const LevelsHeader *header,
                              uint8_t maximum)
{
    return maximum > 0 && header->encoding == ENCODING_BIT_PACKED
               ? runs_packed(bytes, size, level_width(maximum), true)
               : runs_hybrid(bytes, size, level_width(maximum));
}

static bool put_triplets(Pages *pages, uint32_t count, RunDecoder *repetitions,
                         RunDecoder *definitions, Values *values, GError **error)
{
    const Field *leaf = pages->decoding->leaf;
    for (uint32_t left = count, alike = 0; left > 0; left -= alike) {
        uint32_t repetition = 0;
        uint32_t definition = 0;
        if (!runs_next(repetitions, &repetition) || !runs_next(definitions, &definition) ||
            repetition > leaf->list_depth || definition > definition_level(leaf) ||
            (repetition > 0 && pages->rows == 0))
            return fail(error, ERROR_INVALID, "its levels are malformed");

        uint64_t repeats = MIN(runs_repeats(repetitions), runs_repeats(definitions));
        alike = 1 + MIN(repeats, left - 1);
        runs_skip(repetitions, alike - 1);
        runs_skip(definitions, alike - 1);
        pages->rows += repetition == 0 ? alike : 0;

        Levels levels = {repetition, definition};
        if (definition < definition_level(leaf)) {
            for (uint32_t i = 0; i < alike; i++)
                triplets_put(pages->decoding->triplets, levels);
        } else if (!values_put(values, levels, alike, error)) {
            return false;
        }
    }
    return true;
}

static bool decode_data_page(Pages *pages, const PageHeader *header, GError **error)
{
    const Decoding *decoding = pages->decoding;
    const Field *leaf = decoding->leaf;
    if (header->count > pages->triplets_left)
        return fail(error, ERROR_INVALID, "it has more values than the footer says");
    pages->triplets_left -= header->count;

    /* Version 1 compresses the levels with the values; version 2 only the values, if it pays. */
    scratch_reset(decoding->held);
    if (header->type == PAGE_DATA)
        page_stream_decode(decoding->stream, pages->codec, header->decoded);
    uint64_t first = hold_levels(decoding, header, &header->repetition, leaf->list_depth);
    uint64_t second = hold_levels(decoding, header, &header->definition, definition_level(leaf));
    if (header->type == PAGE_DATA_V2 && header->is_compressed)
        page_stream_decode(decoding->stream, pages->codec, header->decoded - first - second);

    Values values;
    if (!values_hold(&values, decoding, header, error))
        return false;
    const uint8_t *held = scratch_bytes(decoding->held, error);
    if (!held)
        return false;
    values_start(&values, held);
    RunDecoder repetitions = open_levels(held, first, &header->repetition, leaf->list_depth);
    RunDecoder definitions =
        open_levels(held + first, second, &header->definition, definition_level(leaf));

    for (uint32_t left = header->count, count = 0; left > 0; left -= count) {
        count = MIN(left, TRIPLET_BATCH);
        if (!put_triplets(pages, count, &repetitions, &definitions, &values, error) ||
            !scratch_check(decoding->triplets, error))
            return false;
        scratch_touch(decoding->held, scratch_size(decoding->held) / header->count * count + count);
    }
    return true;
}

static bool decode_body(Pages *pages, const PageHeader *header, GError **error)
{
    Decoding *decoding = pages->decoding;
    if (header->type == PAGE_DATA || header->type == PAGE_DATA_V2)
        return decode_data_page(pages, header, error);
    if (header->type != PAGE_DICTIONARY)
        return true;

    if (scratch_size(decoding->triplets) > pages->triplets.start)
        return fail(error, ERROR_INVALID, "it is a dictionary, but not the first page");
    page_stream_decode(decoding->stream, pages->codec, header->decoded);
    if (!values_read_dictionary(decoding, header, error))
        return false;
    pages->triplets.start = scratch_size(decoding->triplets);
    return true;
}

/* Moves `offset` on to the next page. */
static bool decode_page(Pages *pages, uint64_t *offset, GError **error)
{
    Decoding *decoding = pages->decoding;
    PageStream *stream = decoding->stream;
    if (*offset < PARQUET_MAGIC_SIZE || *offset >= decoding->end)
        return fail(error, ERROR_INVALID, "it lies outside the file's data");
    page_stream_open(stream, *offset, decoding->end - *offset);
    PageHeader header = header_read(stream);
    if (!page_stream_check(stream, error))
        return false;

    /* Chunks that shared their pages could make a small file take any time to read. */
    uint64_t size = page_stream_offset(stream) + header.stored - *offset;
    if (size > decoding->unread)
        return fail(error, ERROR_INVALID, "column chunks overlap");
    decoding->unread -= size;
    *offset += size;
    page_stream_open(stream, page_stream_offset(stream), header.stored);
    if (!header.has_crc)
        return decode_body(pages, &header, error);

    page_stream_start_crc(stream);
    if (!decode_body(pages, &header, error))
        return false;
    page_stream_check_crc(stream, header.crc);
    return page_stream_check(stream, error);
}

bool pages_decode(Decoding *decoding, const ColumnChunk *chunk, uint64_t row_count,
                  DecodedChunk *triplets, GError **error)
{
    Pages pages = {
        .decoding = decoding,
        .codec = chunk->codec,
        .triplets_left = chunk->triplet_count,
        .triplets.start = scratch_size(decoding->triplets),
    };
    g_array_set_size(decoding->dictionary, 0);

    for (uint64_t next = chunk->offset; pages.triplets_left > 0;) {
        uint64_t offset = next;
        if (!decode_page(&pages, &next, error)) {
            g_prefix_error(error, "page at byte %" PRIu64 ": ", offset);
            return false;
        }
    }
    if (pages.rows != row_count)
        return fail(error, ERROR_INVALID, "it has %" PRIu64 " rows, but its row group has %" PRIu64,
                    pages.rows, row_count);
    pages.triplets.end = scratch_size(decoding->triplets);
    *triplets = pages.triplets;
    return true;
}
