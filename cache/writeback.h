/* writeback.h - the thread that offers extents to the disk, and the loads that wait for it.
 * Threads: calls need Memory.mutex, but for the first two. */
#pragma once

#include "cache/disk.h"
#include "cache/memory.h"

typedef struct Writeback Writeback;

/* The thread starts with the first extent or writeback_wake(). */
Writeback *writeback_new(Memory *memory, Disk *disk);

/* Writes what is queued first. */
void writeback_free(Writeback *writeback);

/* Has the reads of the disk recorded soon, even if nothing is written. */
void writeback_wake(Writeback *writeback);

/* Queues an extent that has bytes. It is not written if memory runs short first. */
void writeback_add(Writeback *writeback, Extent *extent);

struct CacheLoad {
    Cache *cache;
    pthread_cond_t progressed;
    uint64_t pending; /* bytes not yet on disk */
    GError *error;
};

/* Tells the extent's loads that it is on disk, or why not. */
void extent_end_loads(Extent *extent, const GError *error);
