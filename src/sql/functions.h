/* functions.h - read_blob() and the other SQL functions on blobs; docs/sql.md describes them.
 * Threads: they run on the thread that steps a statement, and use the catalog there. */
#pragma once

#include "read/blob_reader.h"

/* All of it is borrowed until the connection closes. */
typedef struct {
    Catalog *catalog; /* resolves handles; it need not be the connection that calls */

    /* Called only when bytes are wanted, so that a query on metadata opens no cache. */
    BlobReader *(*get_reader)(void *data, GError **error);
    void *data;
} BlobAccess;

/* Returns an SQLite result code, as an extension's entry point must. */
int sql_register_functions(sqlite3 *db, const BlobAccess *access);
