/* outgoing.h - what publish and share have in common: which bytes may leave this machine, and how
 * many uploads run at once. Threads: any but the network thread. */
#pragma once

#include "base/parallel.h"
#include "store/store.h"

/* `text` as a resolved URI in a bucket. An error starts with `argument`. */
char *outgoing_destination(Store *store, const char *argument, const char *text, GError **error);

/* A catalog may come from anyone, and name any file. ERROR_DENIED: `object` is a local one that
 * lies neither below the directory of the catalog at `catalog`, nor below a prefix of --allow. */
bool outgoing_check(Store *store, const char *catalog, const Object *object, GError **error);

/* As parallel_each(), for items that each begin with their Put. */
bool outgoing_each(const GPtrArray *items, ParallelJob job, void *data, GError **error);
