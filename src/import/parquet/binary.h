/* binary.h - takes byte-array values from a page into triplets. Text is kept whole, and a blob as a
 * descriptor. Threads: one at a time. */
#pragma once

#include "import/parquet/triplets.h"

typedef struct Binary Binary;

/* Borrows its arguments. The blobs that it puts are good while it lives. */
Binary *binary_new(Scan *scan, PageStream *stream, Scratch *triplets);

void binary_free(Binary *binary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binary, binary_free)

/* A value is a prefix of the one before it, then bytes of the stream. Only DELTA_BYTE_ARRAY has
 * prefixes. */
typedef struct {
    uint32_t prefix;
    uint32_t suffix;
    uint32_t next_prefix; /* how much of this value the next one takes */
} BinarySizes;

/* Reads the next value from the stream, and puts it as the last triplet's. */
bool binary_read(Binary *binary, const Field *leaf, BinarySizes sizes, GError **error);

/* The same for a value that had to be put together, and so lies in no one range. */
bool binary_put(Binary *binary, const Field *leaf, const uint8_t *bytes, size_t size,
                GError **error);

/* Tells the user if reading one of the blobs so far will cost a whole page. */
void binary_note_cost(const Binary *binary);
