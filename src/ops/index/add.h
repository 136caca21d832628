/* add.h - indexes sources into a table, and keeps it up to date with them. Adding and refreshing
 * are one diff between the objects that a table has read and those that are there now.
 * Each call makes one commit or, if nothing changed or anything failed, none.
 * When one object fails, reader_stop() ends the reads of the others: the Reader is then spent. */
#pragma once

#include "import/scan/scan.h"
#include "write/writer.h"

typedef struct PartFiles PartFiles;

typedef struct {
    Reader *reader;
    const char *cache_directory; /* keeps finished objects' rows, for a job to resume */
    Progress *progress;          /* may be NULL */
    PartFiles *parcels;          /* of shards that were scanned elsewhere; may be NULL */
} Indexer;

bool add_sources(const Indexer *indexer, const char *catalog, const char *table,
                 char *const *sources, const SourceOptions *options, WriteSummary *summary,
                 GError **error);

/* A NULL `table` means all of them. */
bool refresh_tables(const Indexer *indexer, const char *catalog, const char *table,
                    WriteSummary *summary, GError **error);

/* For mounting sources directly: makes or refreshes their catalog in the cache directory, and
 * returns its path. `table` gets the name of its one table. A descriptor stays open, to tell others
 * that the catalog is in use until this process and those it forks have ended. */
char *index_for_mount(const Indexer *indexer, char *const *sources, const SourceOptions *options,
                      char **table, GError **error);
