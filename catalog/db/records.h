/* records.h - how objects and blobs lie in the catalog's tables, for those who read or write them.
 * Threads: as the Catalog. */
#pragma once

#include "catalog/db/blob.h"
#include "catalog/db/query.h"

/* Each table's blobs have a range of ids, so that listing them needs no index. */
#define BLOB_RANGE ((int64_t)1 << 36)

/* The blobs that templates make from text have the ids above this. */
#define BLOB_TEXT_BASE ((int64_t)1 << 59)

/* Whether a counter that a catalog states leaves room to count on from it. */
static inline bool is_counter(int64_t number)
{
    return number >= 0 && number < INT64_MAX / 8;
}

/* The table's blob ids lie above this, and below it plus BLOB_RANGE. Wraps for a damaged id. */
static inline int64_t blob_base(int64_t table)
{
    return (int64_t)(((uint64_t)table - 1) * BLOB_RANGE % BLOB_TEXT_BASE);
}

/* What blob_from_query() takes, from rowfs_blobs AS b. */
#define BLOB_FIELDS \
    "b.id, col, length, object, offset, stored, codec, decoded, skip, detail, head, checksum"
#define BLOB_FIELD_COUNT 12

/* A blob's mtime, from rowfs_blobs AS b. */
#define BLOB_MTIME "coalesce(b.mtime, (SELECT time FROM rowfs_commits WHERE id = b.added))"

bool blob_from_query(const Query *query, Blob *blob, GError **error);

#define OBJECT_FIELDS "uri, etag, size, mtime, confined, revision, managed, ctime, fingerprint"

/* What object_from_query() takes. */
#define OBJECT_SELECTION \
    "coalesce(copy, uri), etag, size, mtime, confined, revision, managed, ctime, fingerprint"

Object *object_from_query(const Query *query, int first_column);

/* A new reference. */
Object *object_get(Catalog *catalog, int64_t id, GError **error);

/* Where `uri` is one of the catalog's packs, gives it as a plain object for references into it.
 * Unlike what a store finds there, that outlives a copy of the directory. Else `object` is NULL. */
bool object_of_pack(Catalog *catalog, const char *uri, Object **object, GError **error);

/* Drops what the connection remembers of objects and columns, after their records have changed. */
void records_forget(Catalog *catalog);

/* The name to store: relative, below the catalog's directory. Points into `uri`. */
const char *uri_to_stored(Catalog *catalog, const char *uri);

char *uri_from_stored(Catalog *catalog, const char *stored);
