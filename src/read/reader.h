/* reader.h - a descriptor's bytes, from wherever they lie: in place, from the cache or over the
 * network, and through any codec. It guesses nothing; blob_reader.h adds the look-ahead.
 * Threads: any thread may call. Free only after all reads are done. */
#pragma once

#include "cache/cache.h"
#include "catalog/db/descriptor.h"
#include "store/store.h"

typedef struct Reader Reader;

typedef struct {
    CacheOptions cache;
    char *const *allow; /* see store_new() */
} ReaderOptions;

/* Cannot fail: where the cache directory is of no use, it says so and reads without it. */
Reader *reader_new(const ReaderOptions *options);

/* Makes the reads that wait on the network, and later ones, fail at once. */
void reader_stop(Reader *reader);

void reader_free(Reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, reader_free)

Store *reader_store(Reader *reader);
Cache *reader_cache(Reader *reader);
const char *reader_cache_directory(const Reader *reader);

/* A range that lies within a value, and where to put it. */
typedef struct {
    const Descriptor *descriptor;
    WorkingSet set;
    uint64_t offset;
    size_t length;
    uint8_t *out;    /* must last until the read is done; the rest only for the call */
    uint64_t beyond; /* how much more of the value a fetch should bring along */
} Read;

/* Gives all the bytes or an error. Returns true if that took no waiting. */
bool reader_start(Reader *reader, const Read *read, Done done);

/* The same, blocking. */
bool reader_read(Reader *reader, const Read *read, GError **error);

/* Appends to `ranges` (of CacheRange) what a read of this part of a value would fetch: nothing
 * for an inline or local one. The ranges borrow the descriptor's object. */
void reader_locate(Reader *reader, const Descriptor *descriptor, WorkingSet set, uint64_t offset,
                   uint64_t length, GArray *ranges);
