/* stale_entries.h - while a tree is made again, those of its entries that have not been put back.
 * They count as removed, but are written so only at the end: an unchanged file then costs no write.
 * Threads: as the Catalog. */
#pragma once

#include "catalog/tree/tree_spec.h"

typedef struct StaleEntries StaleEntries;

/* At first they are all that the tree has, but for its top. Borrows both. */
StaleEntries *stale_entries_new(const Draft *draft, const TreeSpec *spec);
void stale_entries_free(StaleEntries *stale);

/* These two take an entry of the tree that is live in the catalog. */
bool stale_entries_have(const StaleEntries *stale, int64_t entry);
void stale_entries_put_back(StaleEntries *stale, int64_t entry);

bool stale_entries_remove(const StaleEntries *stale, GError **error);
