/* find.h - the objects that names and patterns stand for, the same way in every store.
 * Threads: any but the network thread. */
#pragma once

#include "store/http/request.h"
#include "store/store.h"

/* See store_list(). `services` is indexed by Scheme. */
Listing *find_source(Service *const *services, const char *source, GError **error);
