/* mount_index.h - the catalog of sources that are mounted directly. Threads: one at a time. */
#pragma once

#include "ops/index/indexer.h"

/* Makes or refreshes their catalog in the cache directory, and returns its path. `table` gets the
 * name of its one table. A descriptor stays open, to tell others that the catalog is in use until
 * this process and those it forks have ended. */
char *index_for_mount(const Indexer *indexer, char *const *sources, const SourceOptions *options,
                      char **table, GError **error);
