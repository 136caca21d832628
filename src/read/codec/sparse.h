/* sparse.h - CODEC_SPARSE: a value that is zeros but for some extents, which are stored one after
 * another. Its `detail` is their list, in order: for each, three little-endian 64-bit numbers that
 * give its offset in the value, its length, and its offset in the stored range. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Appends an extent to a `detail` in the making. */
void sparse_add_extent(GByteArray *detail, uint64_t offset, uint64_t length, uint64_t stored_at);
