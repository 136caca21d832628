/* object_info.h - what a catalog can tell a user about its blobs and objects. */
#pragma once

#include "catalog/db/catalog.h"

typedef struct {
    char *table; /* NULL, as all the rest, for a file that a template made from text */
    char *column;
    char *key; /* its place in a list column, else NULL */
    int64_t row;
} BlobOwner;

void blob_owner_clear(BlobOwner *owner);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BlobOwner, blob_owner_clear)

bool blob_owner(Catalog *catalog, int64_t blob, BlobOwner *owner, GError **error);

/* The id and name of the table that a blob is live in. NULL if there is none, or on a failure. */
char *blob_live_table(Catalog *catalog, int64_t blob, int64_t *table);

/* All the packs that the catalog has a record of: an array of Object. */
GPtrArray *catalog_packs(Catalog *catalog, GError **error);

typedef void (*ObjectVisit)(void *data, const char *uri, uint64_t size);

/* Visits once each pack in use, each live input, what those refer to, and any other object that a
 * live blob lies in: all that a catalog from anyone can make rowfs read. The blobs are scanned only
 * if there are such others to ask about. */
bool catalog_each_object(Catalog *catalog, ObjectVisit visit, void *data, GError **error);
