/* reader.h - a descriptor's bytes, from wherever they lie: in place, from the cache or over the
 * network, and through any codec. It guesses nothing; blob_reader.h adds the look-ahead.
 * Threads: any thread may call. Free only after all reads are done. */
#pragma once

#include "read/codec/codec.h"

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

ObjectReader reader_objects(Reader *reader);
Store *reader_store(Reader *reader);
Cache *reader_cache(Reader *reader);
const char *reader_cache_directory(const Reader *reader);

/* Gives all the bytes or an error. Returns true if that took no waiting. */
bool reader_start(Reader *reader, const Read *read, Done done);

/* The same, blocking. */
bool reader_read(Reader *reader, const Read *read, GError **error);

/* Appends to `ranges` (of CacheRange) what a read of this part of a value would fetch: nothing
 * for an inline or local one. The ranges borrow the descriptor's object. */
void reader_locate(Reader *reader, const Descriptor *descriptor, WorkingSet set, uint64_t offset,
                   uint64_t length, GArray *ranges);

/* What the cache's disk must hold for a whole value to be read with no fetch. It may be empty. */
CacheRange reader_locate_whole(Reader *reader, const Descriptor *descriptor, WorkingSet set);
