/* ahead.c - fetching what nobody waits for yet: guesses and loads. */
#include "cache/private.h"

#include "base/error.h"

/* What a load may have in memory or on its way, and how much it adds at a time. */
#define LOAD_WINDOW (96 * MIB)
#define LOAD_STEP (4 * MIB)

/* A request holds one of a limited number of connections for the link's delay. That is worth
 * about this many bytes a microsecond: 80 KB at 20 ms. */
#define BYTES_PER_DELAY 4
#define WIDEST_GAP (256 * KIB)

/* Whether to fetch the bytes between two ranges that are read one after the other. Beyond the
 * fixed gap they must cost less than a request would, and not dwarf what is wanted. */
static bool is_worth_joining(Cache *cache, const CacheRange *run, const CacheRange *next)
{
    uint64_t wide = MIN((uint64_t)queue_delay(cache->queue) * BYTES_PER_DELAY, WIDEST_GAP);
    uint64_t gap = MAX(cache->merge_gap, MIN(wide, 4 * next->length));
    return object_equal(run->object, next->object) && next->offset >= run->offset &&
           next->offset <= run->offset + run->length + gap;
}

/* Takes out the parts, from `first` on, that lie wholly between the wanted ranges: both of their
 * neighbours are on disk, so to fetch them joins nothing. A load's ranges ascend; a guess that
 * does not may be dropped too. */
static void drop_gaps(GArray *parts, guint first, const CacheRange *wanted, const CacheRange *end)
{
    guint kept = first;
    for (guint i = first; i < parts->len; i++) {
        CacheRange part = g_array_index(parts, CacheRange, i);
        while (wanted < end && wanted->offset + wanted->length <= part.offset)
            wanted++;
        if (wanted < end && wanted->offset < part.offset + part.length)
            g_array_index(parts, CacheRange, kept++) = part;
    }
    g_array_set_size(parts, kept);
}

/* Joins neighbours, and gives the parts that are not on disk. */
static GArray *missing_runs(Cache *cache, const CacheRange *ranges, size_t count)
{
    GArray *missing = g_array_new(false, false, sizeof(CacheRange));
    for (const CacheRange *next = ranges; next < ranges + count;) {
        const CacheRange *start = next;
        CacheRange run = *next++;
        for (; next < ranges + count && is_worth_joining(cache, &run, next); next++)
            run.length = MAX(run.length, next->offset + next->length - run.offset);
        guint first = missing->len;
        cache_find_missing(cache, run, missing);
        drop_gaps(missing, first, start, next);
    }
    return missing;
}

static uint64_t bytes_not_in_memory(Memory *memory, const GArray *runs)
{
    uint64_t bytes = 0;
    for (unsigned i = 0; i < runs->len; i++)
        for (CacheRange rest = g_array_index(runs, CacheRange, i); rest.length > 0;) {
            uint64_t length;
            if (!memory_at(memory, &rest, &length))
                bytes += length;
            range_advance(&rest, length);
        }
    return bytes;
}

/* The extent for the start of `rest`, which is queued as `state` if there is none. */
static Extent *next_extent(Cache *cache, CacheRange *rest, ExtentState state, uint64_t *queued)
{
    CacheRange gap = *rest;
    Extent *extent = memory_at(&cache->memory, rest, &gap.length);
    if (!extent) {
        extent = cache_enqueue(cache, gap, state);
        *queued += extent->range.length;
    }
    range_advance(rest, MIN(rest->length, extent_end(extent) - rest->offset));
    return extent;
}

bool cache_prefetch(Cache *cache, const CacheRange *ranges, size_t count)
{
    g_autoptr(GArray) runs = missing_runs(cache, ranges, count);
    if (runs->len == 0)
        return true;

    Memory *memory = &cache->memory;
    uint64_t queued = 0;
    lock(&memory->mutex);
    uint64_t bytes = bytes_not_in_memory(memory, runs);
    bool fits =
        bytes == 0 || (memory_can_prefetch(memory, bytes) && !queue_is_backed_up(cache->queue));
    for (unsigned i = 0; fits && i < runs->len; i++)
        for (CacheRange rest = g_array_index(runs, CacheRange, i); rest.length > 0;)
            next_extent(cache, &rest, EXTENT_GUESSED, &queued);
    unlock(&memory->mutex);

    if (queued > 0)
        queue_run(cache->queue);
    return fits;
}

void cache_release(Cache *cache, const CacheRange *range)
{
    Memory *memory = &cache->memory;
    g_autoptr(Lock) held = lock(&memory->mutex);
    Extent *extent;
    for (uint64_t at = range->offset; (extent = memory_find(memory, range->object, at)) &&
                                      extent_end(extent) <= range->offset + range->length;) {
        at = extent_end(extent);
        extent->served = extent->range.length;
        if (extent_has_bytes(extent))
            memory_settle(memory, extent, false);
    }
}

CacheLoad *cache_load_new(Cache *cache)
{
    CacheLoad *load = g_new(CacheLoad, 1);
    *load = (CacheLoad){.cache = cache, .progressed = PTHREAD_COND_INITIALIZER};
    return load;
}

/* Has the load wait until the extent is on disk, whoever fetched it. */
static void adopt(CacheLoad *load, Extent *extent, WorkingSet set)
{
    Cache *cache = load->cache;
    extent->loads = g_slist_prepend(extent->loads, load);
    load->pending += extent->range.length;
    if (extent->state == EXTENT_FAILED) {
        extent_end_loads(extent, extent->error);
        return;
    }

    extent->range.set = set;
    if (extent_has_bytes(extent)) {
        memory_move(&cache->memory, extent, EXTENT_LOADING);
        if (!extent->unwritten)
            writeback_add(cache->writeback, extent);
    }
}

/* Several loads, and guesses, share the memory: one that has anything under way waits for space. */
static bool await_memory(CacheLoad *load, GError **error)
{
    Memory *memory = &load->cache->memory;
    while (load->pending > 0 &&
           (load->pending + LOAD_STEP > LOAD_WINDOW || !memory_can_prefetch(memory, LOAD_STEP)))
        pthread_cond_wait(&load->progressed, &memory->mutex);
    if (load->error)
        g_propagate_error(error, g_error_copy(load->error));
    return !load->error;
}

static bool load_step(CacheLoad *load, CacheRange step, uint64_t *fetched, GError **error)
{
    g_autoptr(Lock) held = lock(&load->cache->memory.mutex);
    if (!await_memory(load, error))
        return false;
    while (step.length > 0)
        adopt(load, next_extent(load->cache, &step, EXTENT_TO_LOAD, fetched), step.set);
    return true;
}

bool cache_load_add(CacheLoad *load, const CacheRange *ranges, size_t count, uint64_t *fetched,
                    GError **error)
{
    g_autoptr(GArray) runs = missing_runs(load->cache, ranges, count);
    for (unsigned i = 0; i < runs->len; i++)
        for (CacheRange rest = g_array_index(runs, CacheRange, i); rest.length > 0;) {
            CacheRange step = rest;
            step.length = MIN(rest.length, LOAD_STEP);
            if (!load_step(load, step, fetched, error))
                return false;
            queue_run(load->cache->queue);
            range_advance(&rest, step.length);
        }
    return true;
}

bool cache_load_finish(CacheLoad *load, GError **error)
{
    Memory *memory = &load->cache->memory;
    lock(&memory->mutex);
    while (load->pending > 0)
        pthread_cond_wait(&load->progressed, &memory->mutex);
    unlock(&memory->mutex);

    bool whole = !load->error;
    if (!whole)
        g_propagate_error(error, load->error);
    g_free(load);
    return whole;
}
