/* download.h - copies a whole remote object to a file, without using the cache.
 * Threads: any but the network thread. */
#pragma once

#include "base/progress.h"
#include "store/store.h"

/* The file is its owner's alone, and is not synced. `progress` may be NULL.
 * ERROR_UNSUPPORTED: it would take over half of the disk's free space. */
bool download_object(Store *store, Object *object, const char *path, Progress *progress,
                     GError **error);

/* Whether `object`, which has the size of `put`, also has its bytes. It does not use the cache. */
bool download_compare(Store *store, Object *object, const Put *put, bool *is_same, GError **error);
