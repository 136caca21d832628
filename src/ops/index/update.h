/* update.h - one commit that brings tables into line with their sources.
 * Threads: one at a time. After a failure it can only be asked whom it blames, and freed. */
#pragma once

#include "ops/index/diff.h"

typedef struct Update Update;

/* As writer_begin(). */
Update *update_begin(const Indexer *indexer, const char *catalog, const char *operation,
                     GError **error);

void update_free(Update *update);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Update, update_free)

Catalog *update_catalog(Update *update);

/* `sources` have been listed. The table takes its settings from `options`. */
bool update_table(Update *update, const char *name, const SourceOptions *options,
                  GPtrArray *sources, DiffMode mode, GError **error);

bool update_commit(Update *update, WriteSummary *summary, GError **error);

/* Whether the failure lay with the sources, so that another catalog would fare no better. */
bool update_blames_sources(const Update *update);
