/* eviction.h - the rule that decides what leaves a full disk cache. It changes nothing itself:
 * disk_writer.c asks it for one segment after another, until new data fits. */
#pragma once

#include "cache/index.h"

/* The largest working set that fits in `limit` bytes of segments and index. */
uint64_t eviction_capacity(uint64_t limit);

/* Chooses the segment to evict for data of `set`, within a change of the index. False means that
 * the cache is to stay as it is, and not take that data. `now` is Totals.clock. */
bool eviction_choose(Index *index, uint64_t limit, uint64_t now, WorkingSet set, Segment *victim);
