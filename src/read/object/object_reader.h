/* object_reader.h - the stored bytes of objects: straight from a local file, and else through the
 * cache. Threads: any thread may call. */
#pragma once

#include "cache/cache.h"
#include "store/store.h"

/* Borrows both. */
typedef struct {
    Store *store;
    Cache *cache;
} ObjectReader;

/* As cache_read(), for any object. */
bool object_reader_start(const ObjectReader *objects, const CacheRange *range, uint64_t beyond,
                         uint8_t *out, Done done);
