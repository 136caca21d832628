/* unit_pass.h - the decoding that is under way, for unit.c.
 *
 * A pass decodes one unit from its start, an extent at a time, and serves every read that lies at
 * or after its position. A read that all passes have left behind starts another. So no read relies
 * on the cache, and none waits for a later one. Threads: any thread may call. */
#pragma once

#include "base/units.h"
#include "read/codec/codec.h"

/* Output goes to the cache in aligned pieces of this size. */
#define PASS_EXTENT (256 * KIB)

/* What a read still lacks. */
typedef struct {
    uint64_t next, end; /* in the unit's output */
    uint8_t *out;       /* for the byte at `next` */
    Done done;
} UnitWaiter;

typedef struct Passes Passes;

Passes *passes_new(ObjectReader objects);

/* Gives up decoding that nobody waits for. */
void passes_free(Passes *passes);

/* Has a pass over the read's unit serve the waiter, and cache its output as `derived`. Does
 * nothing, and returns false, if the cache has gained `unless_cached`, which may be NULL. */
bool passes_join(Passes *passes, Object *derived, const Read *read, const UnitWaiter *waiter,
                 const CacheRange *unless_cached);
