/* upgrade.h - turns a catalog of format 1 into one of the current format. No other code knows
 * format 1: a writer upgrades the file, and a reader is given an upgraded copy of it.
 * Threads: as the Catalog. */
#pragma once

#include "catalog/db/catalog.h"

/* Upgrades a verified catalog within the caller's write transaction. It adds no commit, and keeps
 * every id, so readers cannot tell. On failure the caller rolls back. */
bool upgrade_run(Catalog *catalog, GError **error);

/* One step of that. */
bool upgrade_rows(Catalog *catalog, GError **error);

/* The step that records what SQL has done to sources' rows, for the next refresh to keep. */
bool upgrade_record_edits(Catalog *catalog, GError **error);

/* A read-only connection to an upgraded copy of `original`, which is in a read transaction. The
 * copy is kept in the user's cache until the original changes, and made again if it is missing. */
Catalog *upgrade_open_copy(Catalog *original, GError **error);

/* Deletes that copy, once the catalog at `path` has itself been upgraded. */
void upgrade_remove_copy(const char *path);
