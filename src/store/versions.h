/* versions.h - asks for the current versions of many objects at once.
 * Threads: any but the network thread. */
#pragma once

#include "store/http/request.h"

/* Returns an array of Object, in order. Only the URI, confinement, revision and mtime of `wanted`
 * are used. `services` is indexed by Scheme. */
GPtrArray *versions_find(Service *const *services, const Object *wanted, size_t count,
                         GError **error);
