/* ownership.h - whose a blob's bytes are. A table owns the values that it stores itself, the
 * objects that its sources consist of or point into, and whatever lies under its storage prefix. So
 * a view, or a reference to another table's value, is that other table's. Threads: as the Catalog.
 */
#pragma once

#include "catalog/db/blob.h"
#include "catalog/db/table.h"

typedef struct Ownership Ownership;

/* Borrows `catalog`, and remembers what it finds there. */
Ownership *ownership_new(Catalog *catalog, GError **error);

void ownership_free(Ownership *ownership);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ownership, ownership_free)

typedef struct {
    const Table *holder; /* in whose row the blob is; NULL if in none */
    const Table *owner;  /* NULL: the bytes are no table's */
} Owners;

/* Of several owners it gives `preferred`, which may be NULL, or else the holder. The tables last as
 * long as `ownership`. */
bool ownership_find(Ownership *ownership, const Blob *blob, const char *preferred, Owners *owners,
                    GError **error);
