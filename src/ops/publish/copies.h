/* copies.h - the objects that a publication needs in its bucket in place of local files and packs.
 *
 * A copy is named for what it holds, so a name never comes to mean other bytes. One that is in the
 * bucket already is used only if it has the ETag that was recorded for it, or the right bytes.
 * Threads: one at a time. */
#pragma once

#include "catalog/db/catalog.h"
#include "ops/publish/publish.h"

typedef struct Copies Copies;

/* Works out what `snapshot` needs in order to be published at `uri`. `catalog` is the path of its
 * source. All is borrowed. */
Copies *copies_plan(const Publisher *publisher, Catalog *snapshot, const char *catalog,
                    const char *uri, GError **error);

void copies_free(Copies *copies);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Copies, copies_free)

/* The URIs of the copies, and of the packs in tables' storage. Each maps to its ETag, which for a
 * copy is NULL until copies_upload(). Borrowed. */
GHashTable *copies_needs(Copies *copies);

/* Uploads those that are missing, counts them in `done`, and points the snapshot's blobs to all. */
bool copies_upload(Copies *copies, Published *done, GError **error);
