/* eviction.h - decides what deserves the disk's room, appends it, and evicts for it.
 * Threads: one may make changes, and any may ask for the capacity. */
#pragma once

#include "cache/directory.h"
#include "cache/disk.h"
#include "cache/segment.h"

typedef struct {
    _Atomic uint64_t bytes; /* for the segments and the index */
    uint64_t chosen_size;   /* the size that this process was given, or 0 */
    uint64_t process;       /* marks this one's guesses */
    Bypass bypass;
} Room;

/* The largest working set that fits. */
uint64_t room_capacity(const Room *room);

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

/* Records the reads and takes what it will of the offers, in one change of the index. */
bool room_change(Room *room, CacheDirectory *home, const Reads *reads, Offer *offers, size_t count,
                 GError **error);
