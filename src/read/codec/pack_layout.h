/* pack_layout.h - where the values of a pack and their checksums lie, for the code that writes
 * packs and the code that reads them. docs/format.md describes both versions. */
#pragma once

#include "base/checksum.h"
#include "base/units.h"

#include <glib.h>

#define PACK_VERSION 2

/* The size of a pack's header, after which its first record starts. */
#define PACK_FIRST_OFFSET ((uint64_t)32)

/* In version 2 a record is the value's length, a checksum for each block of the value, and then the
 * value. So the value is a plain range of the pack, and one request brings its start and its sums.
 */
#define PACK_BLOCK_SIZE (16 * KIB)

typedef uint32_t PackSum;

/* The bytes that the checksums of a value of this length take. */
static inline uint64_t pack_sums_size(uint64_t length)
{
    return (length / PACK_BLOCK_SIZE + (length % PACK_BLOCK_SIZE != 0)) * sizeof(PackSum);
}

/* Where a value of this length lies, if its record starts at `start`. The record ends with it. */
static inline uint64_t pack_value_offset(uint64_t start, uint64_t length)
{
    return start + sizeof(uint64_t) + pack_sums_size(length);
}

/* The stored form of a block's XXH3 hash. The block's offset in the pack is added to it, so that a
 * record in the wrong place fails too. */
static inline PackSum pack_sum(uint64_t hash, uint64_t offset)
{
    return GUINT32_TO_LE((uint32_t)(hash + offset));
}

/* In version 1 this follows each value. */
typedef struct {
    uint64_t length, checksum;
} PackTrailer;

/* The data of a sparse file is followed by this many zeros, so that it is never small enough to be
 * stored inline. They are part of the pack's value, but not of the descriptor's stored range. */
#define PACK_SPARSE_PADDING (4 * KIB)
