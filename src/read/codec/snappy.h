/* snappy.h - Snappy's elements, decoded from any restart point to any byte, which libsnappy cannot.
 *
 * A stream is a series of literals, and of copies from its earlier output. Decoding can restart at
 * a byte of a literal if no later copy reaches before that byte. A CODEC_SNAPPY_SLICE is the part
 * of a stream from such a point to a value's last byte. Its `detail` is varints:
 *
 *     lead, literal                 decoded bytes before the value; those left in the first literal
 *     (decoded, stored, literal)*   further restart points, each counted from the one before
 *
 * Threads: one at a time for each struct. */
#pragma once

#include "base/units.h"
#include "catalog/db/descriptor.h"

/* Google's encoder, and so nearly every writer, compresses blocks of this size independently. */
#define SNAPPY_BLOCK (64 * KIB)

typedef struct {
    uint64_t decoded, stored; /* the byte's position in the output and in the stream */
    uint64_t literal;         /* how many bytes its literal has from here on */
} SnappyPoint;

/* The restart points that hold for what has been decoded so far. */
typedef struct SnappyRestarts SnappyRestarts;

SnappyRestarts *snappy_restarts_new(void);
void snappy_restarts_free(SnappyRestarts *restarts);

/* Forgets all points, for a stream that starts over. */
void snappy_restarts_reset(SnappyRestarts *restarts);

/* Says where the value of interest starts. Points that matter less may be forgotten. */
void snappy_restarts_focus(SnappyRestarts *restarts, uint64_t decoded);

/* The last point at or before a byte that has been decoded. */
SnappyPoint snappy_restarts_find(const SnappyRestarts *restarts, uint64_t decoded);

/* A decoding that can stop for input or space at any byte. */
typedef struct {
    const uint8_t *in, *in_end;
    uint8_t *history, *out, *out_end; /* copies may reach back to `history` */

    uint64_t left;     /* of the current element */
    uint64_t distance; /* of the current copy; 0 in a literal */

    /* May be NULL. It needs the positions in the whole stream of `history` and of `in_end`. */
    SnappyRestarts *restarts;
    uint64_t history_at, in_end_at;
} SnappyRun;

typedef enum {
    SNAPPY_FULL,    /* `out` has reached its end */
    SNAPPY_STARVED, /* the input is used up, but perhaps for the start of a header */
    SNAPPY_FAR,     /* a copy's `distance` is 0, or needs more `history` to go on */
} SnappyStop;

SnappyStop snappy_run(SnappyRun *run);

#define SNAPPY_MAX_HEADER 5

/* The size of the element header that starts with `tag`. */
size_t snappy_header_size(uint8_t tag);

/* Narrows a descriptor that has its length, object and the stream's offset to the value that starts
 * at `decoded` and needs the stream up to `stored_end`. False, with nothing changed, if restart
 * points are so far apart that the value is better read from the whole unit. */
bool snappy_slice_describe(const SnappyRestarts *restarts, uint64_t decoded, uint64_t stored_end,
                           Descriptor *descriptor);
