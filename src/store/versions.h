/* versions.h - asks for the current versions of many objects at once.
 * Threads: any but the network thread. */
#pragma once

#include "store/http/request.h"

/* An array of Object, in order. Of `wanted`, only URI, confinement, revision and mtime
 * count. `services` is indexed by Scheme. */
GPtrArray *versions_find(Service *const *services, const Object *wanted, size_t count,
                         GError **error);
