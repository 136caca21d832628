/* probe.h - asks a server for an object's current version.
 * Threads: any thread may start a probe; it ends on the network thread. */
#pragma once

#include "store/http/request.h"

/* Borrows the object's version and the URL of its bytes, or else an error that names it. */
typedef void (*Probed)(void *data, Object *object, const Link *link, const GError *error);

/* `wanted` gives the URI and confinement, and also the revision and its mtime if they are known. */
void probe_start(Service *service, const Object *wanted, Probed probed, void *data);
