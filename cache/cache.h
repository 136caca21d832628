/* cache.h - ranges of remote objects: from memory, else from disk, else fetched.
 *
 * Readers of the same bytes share one fetch, close ranges become one request, and what a reader
 * waits for goes before any guess. The disk is optional throughout: no read fails for it or waits
 * on its writer.
 * Threads: any thread may call. Free only after all reads are done. */
#pragma once

#include "base/async.h"
#include "base/object.h"

typedef struct Cache Cache;

typedef struct {
    const char *directory;
    uint64_t size;      /* 0: half of the disk's free space, or the size last given if larger */
    uint64_t merge_gap; /* ranges this close always become one request */
} CacheOptions;

/* Under the user's cache directory, or in /var/tmp where that is not on a local disk. */
char *cache_default_directory(void);

/* The data that a reader passes over again and again, such as a table. One that fits the cache
 * pushes older data out; one that does not keeps a fixed share, which serves repeated passes best.
 */
typedef struct {
    uint64_t id;
    uint64_t bytes;
    bool is_bulk; /* very large files, which the kernel need not hold twice */
} WorkingSet;

/* For data that is not expected again, and so should not push out what is. */
#define READ_ONCE ((WorkingSet){.bytes = UINT64_MAX / 4})

/* Lies within its object, which it borrows. */
typedef struct {
    Object *object;
    uint64_t offset, length;
    WorkingSet set;
} CacheRange;

/* Starts to fetch a range. It must not call the sink itself. */
typedef void (*CacheFetch)(void *data, Object *object, uint64_t offset, uint64_t length, Sink sink);

typedef struct {
    CacheFetch fetch;
    /* The server that the object's URI stands for, if that depends on settings; else empty. The
     * disk is shared with processes that have other settings, so it keeps each server's bytes
     * apart. */
    const char *(*endpoint)(void *data, const Object *object);
    void *data;
    unsigned most; /* fetches at a time; the others wait in the cache, in order of urgency */
} Fetcher;

/* Leaves the directory alone until it is first needed. */
Cache *cache_new(const CacheOptions *options, Fetcher fetcher);

/* Fails what is queued to be fetched, and all later misses. */
void cache_stop(Cache *cache);

/* Waits for the fetches under way, and finishes the writes that are queued. */
void cache_free(Cache *cache);

/* The largest working set that fits on disk; 0 if there is no disk to use. */
uint64_t cache_capacity(Cache *cache);

/* Returns true if the bytes were at hand, and so `done` has been called. A miss also fetches
 * `beyond` bytes after the range. */
bool cache_read(Cache *cache, const CacheRange *range, uint64_t beyond, uint8_t *out, Done done);

/* Fetches ranges that will soon be read, in this order. Guesses that nobody has read yet share one
 * budget of memory: if these would pass it, or the link is full, nothing is fetched and the result
 * is false. */
bool cache_prefetch(Cache *cache, const CacheRange *ranges, size_t count);

/* Says that prefetched bytes will not be read after all, which frees their part of the budget. */
void cache_release(Cache *cache, const CacheRange *range);

/* Drops bytes that have failed a check, so that they are fetched again. They leave memory at once,
 * and the disk with its next write. */
void cache_forget(Cache *cache, const CacheRange *range);

/* Bulk transfer to disk, behind all reads and guesses. One thread at a time uses a load. */
typedef struct CacheLoad CacheLoad;

CacheLoad *cache_load_new(Cache *cache);

/* Blocks while too much is under way. `fetched` gains the bytes that were missing. */
bool cache_load_add(CacheLoad *load, const CacheRange *ranges, size_t count, uint64_t *fetched,
                    GError **error);

/* Returns when all is on disk or has failed, and frees the load. */
bool cache_load_finish(CacheLoad *load, GError **error);

/* Whether all of a range is on disk. What is there counts as just read, and so is evicted last. */
bool cache_keep(Cache *cache, const CacheRange *range);

/* For derived objects, which cannot be fetched. Put takes `bytes` (from g_malloc, at most
 * CACHE_MAX_EXTENT), which stay in memory for a while even if the disk does not take them.
 *
 * `source`, which may be NULL, is the fetched range that the whole object is made from. The disk
 * keeps only one of the two: the source of a small object, which is soon made again, and else the
 * object once it is all there. */
#define CACHE_MAX_EXTENT ((size_t)1 << 20)
#define CACHE_SMALL_DERIVED ((size_t)256 << 10)
void cache_put(Cache *cache, const CacheRange *range, uint8_t *bytes, const CacheRange *source);
bool cache_get(Cache *cache, const CacheRange *range, uint8_t *out);
bool cache_has(Cache *cache, const CacheRange *range);

typedef struct {
    uint64_t guessed_bytes;     /* fetched before anyone asked */
    uint64_t unused_bytes;      /* of those, not read so far */
    uint64_t memory_bytes;      /* held or on their way */
    uint64_t disk_bytes;        /* all processes' */
    uint64_t disk_limit;        /* 0 while the disk is not in use */
    int64_t delay_microseconds; /* the link's time to the first byte */
} CacheStats;

CacheStats cache_stats(Cache *cache);
