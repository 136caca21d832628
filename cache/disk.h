/* disk.h - extents in append-only segment files, within one budget for all of a user's processes.
 * It opens on first use. If it cannot, or is deleted, it holds nothing until disk_write() can open
 * it again, so that must be called now and then. It warns only once.
 * Threads: any thread may read, and one may write. */
#pragma once

#include "cache/cache.h"

typedef struct Disk Disk;

/* It asks `fetcher` only for endpoints. */
Disk *disk_new(const char *path, uint64_t budget, Fetcher fetcher);
void disk_free(Disk *disk);

/* What the object is known by on disk. */
ObjectKey disk_key(const Disk *disk, const Object *object);

uint64_t disk_capacity(Disk *disk);

static inline void range_advance(CacheRange *range, uint64_t count)
{
    range->offset += count;
    range->length -= count;
}

/* The start of a range, as far as it is all on disk or all missing. */
typedef struct {
    bool held;
    uint64_t length;
} Stretch;

Stretch disk_probe(Disk *disk, const CacheRange *range);

/* The same, and reads it if it is held. What is damaged counts as missing. */
Stretch disk_read(Disk *disk, const CacheRange *range, uint8_t *out);

/* As cache_keep(). */
bool disk_keep(Disk *disk, CacheRange range);

/* Has the next disk_write() drop a range, even if that call is the one that stores it. */
void disk_forget(Disk *disk, const CacheRange *range);

typedef struct {
    ObjectKey object;
    uint64_t offset, length;
} DiskLocation;

typedef struct {
    CacheRange range; /* at most CACHE_MAX_EXTENT */
    const uint8_t *bytes;
    DiskLocation replaces; /* to be dropped if the range ends an object that is then all on disk */
    bool guessed;

    /* Set by disk_write(). */
    ObjectKey key;
    bool taken;
} Offer;

/* Stores those that the eviction rule admits, and records the reads since the last call. */
void disk_write(Disk *disk, Offer *offers, size_t count);

typedef struct {
    uint64_t bytes, budget;
    uint64_t guesses_read; /* bytes read of what this process had guessed */
} DiskStats;

DiskStats disk_stats(Disk *disk);
