/* probe.h - asks a server for an object's current version.
 * Threads: any thread may start a probe; it ends on the network thread. */
#pragma once

#include "store/http/request.h"

/* Is lent an error that names the object, or else its version and where its bytes lie. */
typedef void (*Probed)(void *data, Object *object, const Link *link, const GError *error);

/* `wanted` gives the URI and confinement, and the revision and its mtime if they are settled. */
void probe_start(Service *service, const Object *wanted, Probed probed, void *data);
