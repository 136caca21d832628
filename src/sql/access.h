/* access.h - the SQL functions that reach beyond the catalog: read_blob(), and the makers of values
 * to store, blob_ref(), blob_view() and readfile(). Those that only describe a blob are in
 * catalog/sql/functions.h. Threads: they run on the thread that steps a statement. */
#pragma once

#include "ops/publish/share.h"
#include "read/blob/session.h"
#include "sql/tally.h"
#include "write/packer.h"

/* It must last for as long as statements call the functions. */
typedef struct {
    Session *session; /* fetches; in a commit, it has no catalog until the first read */
    Catalog *catalog; /* resolves handles; it need not be the connection that calls */
    Packer *packer;   /* NULL unless a commit is being made */
    Tally tally;

    /* Until access_forget(). */
    char *last_reference;
    Object *last_object;
    Sharer *sharer;
    bool told_of_null;
} Access;

/* Registers the functions that read bytes, which the SQLite extension has too. */
void access_register_reading(sqlite3 *db, Access *access);

/* Registers those, and all others that need more than the catalog. */
void access_register(sqlite3 *db, Access *access);

/* Call it after each statement, so that the next looks at its objects afresh. */
void access_forget(Access *access);

/* Makes a blob readable whose pack is still being written. */
bool access_settle(Access *access, Blob *blob, GError **error);

/* A blob's bytes. A view of no value gives NULL, and no error. */
GBytes *access_read(Access *access, const char *handle, GError **error);
