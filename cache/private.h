/* private.h - what cache.c, which serves reads, shares with ahead.c, which fetches unasked. */
#pragma once

#include "cache/queue.h"

struct Cache {
    Memory memory;
    Disk *disk;
    Writeback *writeback;
    Queue *queue;
    uint64_t merge_gap;
};

/* Appends the parts of a range that are not on disk to `missing`, an array of CacheRange. */
void cache_find_missing(Cache *cache, CacheRange range, GArray *missing);

/* Adds a queued extent for the start of a gap in memory. Needs Memory.mutex. */
Extent *cache_enqueue(Cache *cache, CacheRange gap, ExtentState state);
