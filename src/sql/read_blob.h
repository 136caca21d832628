/* read_blob.h - the SQL function that fetches a blob's bytes. Those that only describe a blob are
 * in catalog/functions.h. Threads: it runs on the thread that steps a statement. */
#pragma once

#include "read/blob_reader.h"

/* What these point to is borrowed for as long as statements call the function. */
typedef struct {
    Catalog *catalog; /* resolves handles; it need not be the connection that calls */

    /* Called only when bytes are wanted, so that a query on metadata opens no cache. */
    BlobReader *(*get_reader)(void *data, GError **error);
    void *data;
} BlobAccess;

/* Returns an SQLite result code, as an extension's entry point must. */
int read_blob_register(sqlite3 *db, const BlobAccess *access);
