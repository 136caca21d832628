/* redaction.h - removes what readers must not get from the snapshot of a catalog that is published.
 *
 * A record that was deleted or replaced is kept only if a published commit has it, which means that
 * it has left the machine before. The commits that have any other such record are marked as
 * expired. Threads: as the Catalog. */
#pragma once

#include "catalog/db/catalog.h"

/* Keeps only the history that the published `commits` (of int64_t) reveal. */
bool redact_history(Catalog *snapshot, const GArray *commits, GError **error);

/* Drops the names of the sources and files that nothing refers to any more, and the records that
 * only the publisher needs. Call it last. */
bool redact_names(Catalog *snapshot, GError **error);
