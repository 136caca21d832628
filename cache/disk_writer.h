/* disk_writer.h - appends extents to segments and removes segments, as eviction.h decides.
 * Threads: one may make changes, and any may read `limit`. */
#pragma once

#include "cache/directory.h"
#include "cache/disk.h"
#include "cache/segment.h"

typedef struct {
    _Atomic uint64_t limit; /* for the segments and the index */
    uint64_t chosen_size;   /* the size that this process was given, or 0 */
    uint64_t process;       /* marks the extents that this process fetched ahead */
    Bypass bypass;
} DiskWriter;

/* What readers have done since the last change. */
typedef struct {
    uint64_t bytes;
    GHashTable *segments; /* id -> the id of the WorkingSet that read it */
    GHashTable *damaged;  /* of segment ids */
    GArray *forgotten;    /* of DiskLocation: bytes that were wrong when they were fetched */
} Reads;

Reads reads_new(void);
void reads_clear(Reads *reads);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reads, reads_clear)

/* Records the reads and stores the offers that fit, in one change of the index. */
bool disk_writer_change(DiskWriter *writer, CacheDirectory *directory, const Reads *reads,
                        Offer *offers, size_t count, GError **error);
