/* subscribe.h - keeps a replica of a published catalog in the cache directory; see
 * catalog/publish/replica.h. Threads: any thread may call. Only one process fetches it.
 */
#pragma once

#include "base/progress.h"
#include "catalog/db/catalog.h"
#include "read/reader.h"

/* Whether the name of a catalog is a URI, not a path. */
bool subscribe_takes(const char *name);

/* The same for a source, which must end in ".rowfs" to be taken for a catalog. */
bool subscribe_takes_source(const char *name);

/* The path of a replica of what is at the URI `name` now. It stays in place while this process
 * lives. `progress` may be NULL. */
char *subscribe(Reader *reader, const char *name, Progress *progress, GError **error);

/* Brings the file of an open replica up to date, while others read it.
 * ERROR_CHANGED: another catalog has been published at its URI. */
bool subscribe_refresh(Reader *reader, const Catalog *replica, Progress *progress, GError **error);

/* Reads that break the trust rules fail one by one. This finds the first of them beforehand. */
bool subscribe_check_trust(Store *store, Catalog *replica, GError **error);
