#include "cache/private.h"

#include <stdatomic.h>
#include <string.h>

Cache *cache_new(const CacheOptions *options, Fetcher fetcher)
{
    Cache *cache = g_new(Cache, 1);
    memory_init(&cache->memory);
    cache->merge_gap = options->merge_gap;
    cache->disk = disk_new(options->directory, options->size, fetcher);
    cache->writeback = writeback_new(&cache->memory, cache->disk);
    cache->queue = queue_new(&cache->memory, cache->writeback, options->merge_gap, fetcher);
    return cache;
}

void cache_stop(Cache *cache)
{
    queue_stop(cache->queue);
}

void cache_free(Cache *cache)
{
    queue_free(cache->queue);
    writeback_free(cache->writeback);
    disk_free(cache->disk);
    memory_clear(&cache->memory);
    g_free(cache);
}

uint64_t cache_capacity(Cache *cache)
{
    return disk_capacity(cache->disk);
}

CacheStats cache_stats(Cache *cache)
{
    DiskStats disk = disk_stats(cache->disk);
    Memory *memory = &cache->memory;
    g_autoptr(Lock) held = lock(&memory->mutex);
    uint64_t read = MIN(memory->guesses_read + disk.guesses_read, memory->guessed_bytes);
    return (CacheStats){
        .guessed_bytes = memory->guessed_bytes,
        .unused_bytes = memory->guessed_bytes - read,
        .memory_bytes = memory_total(memory),
        .disk_bytes = disk.bytes,
        .disk_limit = disk.budget,
        .delay_microseconds = queue_delay(cache->queue),
    };
}

void cache_find_missing(Cache *cache, CacheRange range, GArray *missing)
{
    while (range.length > 0) {
        Stretch stretch = disk_probe(cache->disk, &range);
        if (!stretch.held) {
            CacheRange part = range;
            part.length = stretch.length;
            g_array_append_val(missing, part);
        }
        range_advance(&range, stretch.length);
    }
}

Extent *cache_enqueue(Cache *cache, CacheRange gap, ExtentState state)
{
    /* Even parts, so that a gap just over the limit leaves no tiny rest for a request of its own.
     */
    uint64_t parts = (gap.length + CACHE_MAX_EXTENT - 1) / CACHE_MAX_EXTENT;
    gap.length = MIN(gap.length, round_up_to_page((gap.length + parts - 1) / parts));

    Extent *extent = memory_add(&cache->memory, &gap, state);
    extent->guessed = state != EXTENT_DEMANDED;
    return extent;
}

/* Copies the start of a range if it is in memory or on disk, or else measures what is missing. */
static Stretch read_at_hand(Cache *cache, CacheRange range, uint8_t *out)
{
    Memory *memory = &cache->memory;
    lock(&memory->mutex);
    writeback_wake(cache->writeback);
    Extent *found = memory_at(memory, &range, &range.length);
    g_autoptr(Extent) extent = found && extent_has_bytes(found) ? extent_ref(found) : NULL;
    if (extent)
        memory_serve(memory, extent, range.length);
    unlock(&memory->mutex);

    if (!extent)
        return found ? (Stretch){false, range.length} : disk_read(cache->disk, &range, out);
    memcpy(out, extent->bytes + (range.offset - extent->range.offset), range.length);
    return (Stretch){true, range.length};
}

/* A read that waits for some of its parts. */
typedef struct {
    _Atomic unsigned parts;
    GError *_Atomic error;
    Done done;
} Miss;

static void part_done(void *data, const GError *error)
{
    Miss *miss = data;
    if (error) {
        GError *earlier = atomic_exchange(&miss->error, g_error_copy(error));
        g_clear_error(&earlier);
    }
    if (--miss->parts > 0)
        return;
    g_autoptr(GError) outcome = miss->error;
    done_call(miss->done, outcome);
    g_free(miss);
}

/* Has `miss` wait for the start of a missing range, and returns how much of it. That is 0 if it
 * has arrived meanwhile. A new extent may reach `beyond` bytes past the range. */
static uint64_t wait_for(Cache *cache, CacheRange range, uint64_t beyond, uint8_t *out, Miss *miss)
{
    Memory *memory = &cache->memory;
    g_autoptr(Lock) held = lock(&memory->mutex);
    CacheRange gap = range;
    gap.length += beyond;
    Extent *extent = memory_at(memory, &gap, &gap.length);
    if (!extent)
        extent = cache_enqueue(cache, gap, EXTENT_DEMANDED);
    if (extent_has_bytes(extent))
        return 0;
    if (extent_is_queued(extent) && extent->state != EXTENT_DEMANDED)
        memory_move(memory, extent, EXTENT_DEMANDED);

    size_t length = MIN(range.length, extent_end(extent) - range.offset);
    miss->parts++;
    if (extent->state == EXTENT_FAILED) {
        part_done(miss, extent->error); /* never the last: the caller holds a part */
    } else {
        Waiter waiter = {range.offset, length, out, {part_done, miss}};
        extent->waiters = g_slist_prepend(extent->waiters, g_memdup2(&waiter, sizeof waiter));
    }
    return length;
}

/* How many of the `beyond` bytes after a range are worth fetching with it. */
static uint64_t missing_beyond(Cache *cache, CacheRange range, uint64_t beyond)
{
    range.offset += range.length;
    range.length = beyond;
    Stretch stretch = beyond > 0 ? disk_probe(cache->disk, &range) : (Stretch){};
    return stretch.held ? 0 : stretch.length;
}

bool cache_read(Cache *cache, const CacheRange *range, uint64_t beyond, uint8_t *out, Done done)
{
    Miss *miss = NULL;
    for (CacheRange rest = *range; rest.length > 0;) {
        uint8_t *to = out + (rest.offset - range->offset);
        Stretch stretch = read_at_hand(cache, rest, to);
        if (!stretch.held) {
            if (!miss)
                miss = g_memdup2(&(Miss){.parts = 1, .done = done}, sizeof *miss);
            CacheRange part = rest;
            part.length = stretch.length;
            uint64_t more = part.length == rest.length ? missing_beyond(cache, part, beyond) : 0;
            stretch.length = wait_for(cache, part, more, to, miss);
        }
        range_advance(&rest, stretch.length);
    }

    if (!miss) {
        done_call(done, NULL);
        return true;
    }
    queue_run(cache->queue);
    part_done(miss, NULL);
    return false;
}

/* An extent that a load waits for must stay until it is written. */
void cache_forget(Cache *cache, const CacheRange *range)
{
    Memory *memory = &cache->memory;
    lock(&memory->mutex);
    uint64_t at = range->offset;
    for (Extent *extent; (extent = memory_find(memory, range->object, at)) &&
                         extent->range.offset < range->offset + range->length;) {
        at = extent_end(extent);
        if (extent_has_bytes(extent) && !extent->loads)
            memory_drop(memory, extent);
    }
    unlock(&memory->mutex);
    disk_forget(cache->disk, range);
}

bool cache_get(Cache *cache, const CacheRange *range, uint8_t *out)
{
    for (CacheRange rest = *range; rest.length > 0;) {
        Stretch stretch = read_at_hand(cache, rest, out + (rest.offset - range->offset));
        if (!stretch.held)
            return false;
        range_advance(&rest, stretch.length);
    }
    return true;
}

bool cache_has(Cache *cache, const CacheRange *range)
{
    g_autoptr(GArray) missing = g_array_new(false, false, sizeof(CacheRange));
    cache_find_missing(cache, *range, missing);

    g_autoptr(Lock) held = lock(&cache->memory.mutex);
    for (unsigned i = 0; i < missing->len; i++)
        for (CacheRange rest = g_array_index(missing, CacheRange, i); rest.length > 0;) {
            uint64_t length;
            const Extent *extent = memory_at(&cache->memory, &rest, &length);
            if (!extent || !extent_has_bytes(extent))
                return false;
            range_advance(&rest, length);
        }
    return true;
}

bool cache_keep(Cache *cache, const CacheRange *range)
{
    return disk_keep(cache->disk, *range);
}

void cache_put(Cache *cache, const CacheRange *range, uint8_t *bytes, const CacheRange *source)
{
    Memory *memory = &cache->memory;
    g_autoptr(Lock) held = lock(&memory->mutex);
    for (Extent *old; (old = memory_find(memory, range->object, range->offset)) &&
                      old->range.offset < range->offset + range->length;)
        memory_drop(memory, old);

    Extent *extent = memory_add(memory, range, EXTENT_IDLE);
    extent->block = extent->bytes = bytes;
    if (source && range->object->size <= CACHE_SMALL_DERIVED)
        return;
    if (source && extent_end(extent) == range->object->size)
        extent->replaces =
            (DiskLocation){disk_key(cache->disk, source->object), source->offset, source->length};
    writeback_add(cache->writeback, extent);
}
