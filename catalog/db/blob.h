/* blob.h - the immutable values of blob columns. Within a table their ids rise in stored order,
 * which is the order of rows. They are never reused. */
#pragma once

#include "catalog/db/descriptor.h"
#include "catalog/db/table.h"

typedef struct {
    int64_t id;
    int64_t column; /* a Column's id; 0 for a file that a template made from text */
    Descriptor descriptor;
    uint64_t entry; /* the file by which it was reached, or 0 */
} Blob;

void blob_clear(Blob *blob);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Blob, blob_clear)

/* An empty array of Blob that clears its elements. */
GArray *blob_array_new(void);

/* The descriptor is checked: its range lies within its object, and its sizes agree. */
bool blob_get(Catalog *catalog, int64_t id, Blob *blob, GError **error);

/* Appends to `blobs` up to `limit` live blobs of a column whose ids are above `after`, in order. */
bool blob_list(Catalog *catalog, int64_t column, int64_t after, size_t limit, GArray *blobs,
               GError **error);

/* The blob in one column of each row, or a zeroed one for null. `key` picks from a list, and is
 * else NULL. The caller clears `blobs`, also after a failure. ERROR_USAGE: there is no such row. */
bool blob_find(Catalog *catalog, const Table *table, const Column *column, const char *key,
               const int64_t *rows, size_t count, Blob *blobs, GError **error);

#define BLOB_HANDLE_PREFIX "rowfs:"

/* The id in a handle, which is the text that a blob column holds in SQL. False for other text. */
bool blob_parse_handle(const char *text, int64_t *id);

/* "inline", "managed", "reference" or "view". */
const char *blob_kind(Catalog *catalog, const Blob *blob);
