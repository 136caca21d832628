/* sequential_reader.h - a scan's object read from start to end, and decompressed on the way if it
 * is gzip, bzip2, xz, zstd or LZ4. It keeps the fetches ahead of the reads. Threads: those of the
 * scan. */
#pragma once

#include "import/scan/scan.h"

typedef struct SequentialReader SequentialReader;

typedef struct {
    const uint8_t *bytes; /* valid until the next read */
    size_t size;          /* 0 at the end, by which time every checksum has been verified */
    uint64_t offset;      /* counted in decompressed bytes */
} Chunk;

/* An uncompressed object comes in chunks of `chunk_size`: small ones suit a caller that skips. */
SequentialReader *sequential_reader_open(Scan *scan, size_t chunk_size, GError **error);

void sequential_reader_free(SequentialReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SequentialReader, sequential_reader_free)

bool sequential_reader_is_compressed(const SequentialReader *reader);

bool sequential_reader_read(SequentialReader *reader, Chunk *chunk, GError **error);

/* Returns how many bytes it passed: fewer at the end, and none if the object is compressed. A long
 * skip is not fetched. */
uint64_t sequential_reader_skip(SequentialReader *reader, uint64_t count);
