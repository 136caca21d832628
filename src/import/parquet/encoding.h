/* encoding.h - the ways in which Parquet packs integers: levels, dictionary indices and deltas. */
#pragma once

#include "import/parquet/page_stream.h"
#include "import/parquet/scratch.h"

/* Numbers of one bit width, in runs that are repeated or packed. It borrows its bytes. */
typedef struct {
    const uint8_t *next, *end; /* the runs that follow this one */
    unsigned width;
    uint64_t left; /* in this run */
    uint32_t repeated;
    const uint8_t *packed; /* NULL in a repeated run */
    uint64_t bit;
    bool high_first;
} RunDecoder;

/* The RLE and bit-packing hybrid. `width` is at most 32. */
RunDecoder runs_hybrid(const uint8_t *bytes, size_t size, unsigned width);

/* One packed run with no header: PLAIN booleans, or with `high_first`, BIT_PACKED levels. */
RunDecoder runs_packed(const uint8_t *bytes, size_t size, unsigned width, bool high_first);

/* False if there are no more. */
bool runs_next(RunDecoder *runs, uint32_t *number);

/* How many of the next numbers are sure to be the same as the last. */
static inline uint64_t runs_repeats(const RunDecoder *runs)
{
    return runs->packed ? 0 : runs->left;
}

/* Passes over some of those. */
static inline void runs_skip(RunDecoder *runs, uint64_t count)
{
    runs->left -= count;
}

/* Decodes up to `limit` DELTA_BINARY_PACKED numbers into `out`, little-endian and `size` bytes
 * each, and leaves the stream just after them. */
void deltas_decode(PageStream *stream, uint64_t limit, size_t size, Scratch *out);
