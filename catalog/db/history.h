/* history.h - a catalog's commits. They count from 1, and 0 stands for the time before them.
 * Threads: as the Catalog. */
#pragma once

#include "catalog/db/catalog.h"
#include "catalog/db/hold.h"

/* The query that `rowfs log` prints. */
extern const char history_log_sql[];

/* Has the log show a source's version beside the commit that is being drafted. */
bool history_add_source(Catalog *catalog, const char *version, GError **error);

/* `text` is a commit's number, or an ISO 8601 date or time, which means the last commit up to then.
 * NULL means the newest. */
bool history_find(Catalog *catalog, const char *text, int64_t *commit, GError **error);

/* The same, for reading that commit: it must not have expired, and will not while it is held. */
Hold *history_hold(Catalog *catalog, const char *text, int64_t *commit, GError **error);

/* The last commit up to a time in nanoseconds since 1970. */
bool history_at_time(Catalog *catalog, int64_t time, int64_t *commit, GError **error);

/* The oldest commit that has not expired. */
bool history_oldest(Catalog *catalog, int64_t *commit, GError **error);
