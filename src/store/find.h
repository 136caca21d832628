/* find.h - the objects that names and patterns stand for, the same way in every store.
 * Threads: any but the network thread. */
#pragma once

#include "store/request.h"
#include "store/store.h"

/* The current version of each of `wanted`, of which only URI, confinement, revision and mtime
 * count. `services` is indexed by Scheme. */
GPtrArray *find_versions(Service *const *services, const Object *wanted, size_t count,
                         GError **error);

/* See store_list(). */
Listing *find_source(Service *const *services, const char *source, GError **error);
