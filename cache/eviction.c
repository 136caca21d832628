#include "cache/eviction.h"

/* Eviction goes by whole segments, and the index takes its share. */
uint64_t eviction_capacity(uint64_t limit)
{
    return limit - limit / 32;
}

/* How long a segment must have been unread before it is evicted for `set`.
 *
 * A set that fits gets plain LRU. Under LRU a set that does not fit evicts its own data before that
 * is read again: with space for half, reshuffled passes hit 15%, but 50% if the cache stays as it
 * is. So its own segments are kept for two passes, and another set's until that seems unused. */
static uint64_t min_age(uint64_t limit, WorkingSet set, const Segment *segment)
{
    if (set.bytes <= eviction_capacity(limit))
        return 0;
    return segment->used_by == set.id ? MIN(2 * set.bytes, 4 * limit) : limit / 4;
}

bool eviction_choose(Index *index, uint64_t limit, uint64_t now, WorkingSet set, Segment *victim)
{
    return index_least_recent_segment(index, victim) &&
           now - victim->used_at >= min_age(limit, set, victim);
}
