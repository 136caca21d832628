/* cache.h - ranges of remote objects: from memory, else from disk, else fetched.
 *
 * Readers of the same bytes share one fetch, close ranges become one request, and what a reader
 * waits for goes before any guess. The disk is optional throughout: no read fails for it or waits
 * on its writer.
 * Threads: any thread may call. Free only after all fetches are done. */
#pragma once

#include "base/async.h"
#include "base/object.h"

typedef struct Cache Cache;

typedef struct {
    const char *directory;
    uint64_t size;      /* 0: a share of the disk's free space */
    uint64_t merge_gap; /* ranges this close always become one request */
} CacheOptions;

/* The data that a reader goes round, such as a table. One that fits the cache pushes older data
 * out; one that does not keeps a fixed share, which serves repeated passes best. */
typedef struct {
    uint64_t id;
    uint64_t bytes;
} WorkingSet;

/* Lies within its object, which it borrows. */
typedef struct {
    Object *object;
    uint64_t offset, length;
    WorkingSet set;
} CacheRange;

/* Starts to fetch a range. It must not call the sink itself. */
typedef void (*CacheFetch)(void *data, Object *object, uint64_t offset, uint64_t length, Sink sink);

Cache *cache_new(const CacheOptions *options, CacheFetch fetch, void *data);

/* Finishes the writes that are queued. */
void cache_free(Cache *cache);

/* Returns true if the bytes were at hand, and so `done` has been called. */
bool cache_read(Cache *cache, const CacheRange *range, uint8_t *out, Done done);

/* For derived objects, which cannot be fetched. Put takes `bytes` (from g_malloc, at most
 * CACHE_MAX_EXTENT), which stay in memory for a while even if the disk does not take them. */
#define CACHE_MAX_EXTENT ((size_t)1 << 20)
void cache_put(Cache *cache, const CacheRange *range, uint8_t *bytes);
bool cache_get(Cache *cache, const CacheRange *range, uint8_t *out);
bool cache_has(Cache *cache, const CacheRange *range);
