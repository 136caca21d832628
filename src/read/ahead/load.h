/* load.h - brings many blobs to the cache's disk in large requests, for fills and warming. */
#pragma once

#include "read/ahead/context.h"

/* How many blobs to list at a time. Neighbours share requests only within such a batch. */
#define LOAD_BATCH 32768

typedef struct {
    /* Appends the next batch to `blobs`; an empty one ends the load. */
    bool (*list)(void *data, Catalog *catalog, GArray *blobs, GError **error);

    /* Called after each few megabytes: how many they were, and how many had to be fetched. It may
     * block, and returns false to end the load early. */
    bool (*proceed)(void *data, uint64_t bytes, uint64_t fetched);

    void *data;
} LoadSource;

/* Blocks until all is on disk. The caller has made sure that it fits. */
bool load_blobs(const ReadContext *context, const LoadSource *source, GError **error);
