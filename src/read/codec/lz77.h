/* lz77.h - the two moves that Snappy and LZ4 are made of.
 *
 * Each returns how many of the element's `left` bytes it made. Where there is space they move whole
 * strides, which is faster than an exact move; later elements overwrite the excess. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

#define LZ77_STRIDE 16 /* one vector move */

/* `most` is the lesser of the input at hand and the space at `out`. */
static inline size_t lz77_literal(uint8_t *out, const uint8_t *in, uint64_t left, size_t most)
{
    size_t count = MIN(left, most);
    if (count <= LZ77_STRIDE && most >= LZ77_STRIDE)
        memcpy(out, in, LZ77_STRIDE);
    else
        memcpy(out, in, count);
    return count;
}

/* The caller has checked that `distance` is not 0, and stays within the history before `out`. */
static inline size_t lz77_copy(uint8_t *out, size_t distance, uint64_t left, size_t space)
{
    const uint8_t *from = out - distance;
    size_t count = MIN(left, space);
    if (distance >= LZ77_STRIDE && space - count >= LZ77_STRIDE) {
        for (size_t done = 0; done < count; done += LZ77_STRIDE)
            memcpy(out + done, from + done, LZ77_STRIDE);
        return count;
    }
    /* A copy that overlaps its output repeats a pattern, so each round can move twice as much. */
    for (size_t done = 0; done < count;) {
        size_t part = MIN(count - done, distance + done);
        memcpy(out + done, from, part);
        done += part;
    }
    return count;
}
