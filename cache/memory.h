/* memory.h - the extents that are in memory or on their way there. None overlaps another.
 * Threads: every call, and every field, needs Memory.mutex; only the range and, once it has
 * arrived, the bytes of an extent may be used without it, by whoever holds a reference. */
#pragma once

#include "base/units.h"
#include "cache/disk.h"

/* Everything; and the part of it that guesses may claim before they are read. */
#define MEMORY_LIMIT (128 * MIB)
#define CLAIM_LIMIT (112 * MIB)

/* Each state has a list of its extents, oldest first. */
typedef enum {
    /* Queued to be fetched, in order of priority. */
    EXTENT_DEMANDED,
    EXTENT_GUESSED,
    EXTENT_TO_LOAD,

    EXTENT_FETCHING,

    /* The bytes have arrived. The last two may be dropped. */
    EXTENT_LOADING, /* until it is on disk */
    EXTENT_AWAITED, /* for a few seconds, or until its first read */
    EXTENT_IDLE,
    EXTENT_SPENT, /* of no further use, as far as we know: only a few are kept */

    /* Briefly, so that the kernel's retry of a read fails without a second round of attempts. */
    EXTENT_FAILED,

    EXTENT_STATES
} ExtentState;

typedef struct {
    CacheRange range; /* owns its object */
    uint8_t *bytes;
    void *block; /* that holds them */

    ExtentState state;
    int64_t since; /* when it entered that state */
    GList state_link;
    GError *error; /* why it failed */

    bool guessed;
    uint64_t served;
    GSList *waiters; /* of Waiter, until it arrives */
    GSList *loads;   /* of CacheLoad, until it is on disk */

    DiskLocation replaces; /* as in an Offer */
    bool unwritten;        /* the writer has yet to deal with it */
    bool is_kept;          /* on disk, where all its working set has space */
    GList write_link;      /* its data is set while it is in Memory.unwritten */
    int64_t arrived;
} Extent;

typedef struct {
    pthread_mutex_t mutex; /* guards the queue, the writer and loads too; innermost */
    GTree *extents;
    GQueue lists[EXTENT_STATES];
    uint64_t bytes[EXTENT_STATES];
    GQueue unwritten;
    uint64_t guessed_bytes, guesses_read;
} Memory;

void memory_init(Memory *memory);
void memory_clear(Memory *memory);

static inline uint64_t extent_end(const Extent *extent)
{
    return extent->range.offset + extent->range.length;
}

static inline bool extent_is_queued(const Extent *extent)
{
    return extent->state < EXTENT_FETCHING;
}

static inline bool extent_has_bytes(const Extent *extent)
{
    return extent->state > EXTENT_FETCHING && extent->state < EXTENT_FAILED;
}

Extent *extent_ref(Extent *extent);
void extent_unref(Extent *extent);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Extent, extent_unref)

/* The object's first extent that ends after `offset`, or NULL. */
Extent *memory_find(Memory *memory, Object *object, uint64_t offset);

/* The extent that holds the start of a range, or NULL. `length` gets how much of the range that
 * extent, or the gap, covers. */
Extent *memory_at(Memory *memory, const CacheRange *range, uint64_t *length);

/* Adds an extent in a gap, and drops others to make space. */
Extent *memory_add(Memory *memory, const CacheRange *range, ExtentState state);

void memory_move(Memory *memory, Extent *extent, ExtentState state);
void memory_drop(Memory *memory, Extent *extent);

/* Counts a read of an extent that has bytes. */
void memory_serve(Memory *memory, Extent *extent, uint64_t count);

/* Puts an extent that has bytes where it now belongs, after a read or a write. */
void memory_settle(Memory *memory, Extent *extent, bool is_on_disk);

bool memory_can_prefetch(Memory *memory, uint64_t bytes);

uint64_t memory_total(const Memory *memory);
