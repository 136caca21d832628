/* table_update.h - the changes that bring one table into line with its sources. They are found
 * with no lock, checked again under it, and only then written.
 * Threads: one at a time. */
#pragma once

#include "ops/index/replay.h"

/* What is to be indexed. */
typedef struct {
    const char *operation; /* for the catalog's log */
    const char *catalog;
    const char *table;            /* may be NULL for all tables, if `sources` is */
    char *const *sources;         /* NULL: those that the catalog has recorded */
    const SourceOptions *options; /* NULL where `sources` is */
    DiffMode mode;
} UpdateRequest;

typedef struct {
    const UpdateRequest *request;
    char *name;
    Table *before;      /* NULL if it did not exist */
    GPtrArray *sources; /* of Source, listed */
    Diff diff;
    GPtrArray *jobs; /* of ScanJob, for the pending objects */
    PathColumns *paths;
    GHashTable *notes; /* a set of strings: what the user has been told; the caller lends it */
    ScanRun run;       /* the caller fills it in */
} TableUpdate;

/* Lists the sources, and gives an array of TableUpdate. `blames_sources` says of a failure that
 * another catalog would fare no better. */
GPtrArray *table_updates_find(const Indexer *indexer, const UpdateRequest *request,
                              bool *blames_sources, GError **error);

/* Whether the changes are still the right ones for `catalog`, which a writer has locked. */
bool table_update_check(TableUpdate *update, Catalog *catalog, bool *is_current, GError **error);

/* Once all jobs have their parts. If it `lacks_copies`, the writer must not commit. */
bool table_update_write(TableUpdate *update, Writer *writer, bool *lacks_copies, GError **error);

/* For ScanRun.check_first. Writes a row into a catalog that is thrown away, so that a mistake in
 * the options shows before all the other objects are read. */
bool table_update_try(ScanJob *job, void *data, GError **error);
