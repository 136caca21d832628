/* sqlite_database.h - read-only connections to someone else's SQLite database, which its owner may
 * be writing to. Threads: one at a time for each connection. */
#pragma once

#include <glib.h>
#include <sqlite3.h>

typedef sqlite3 Database;
typedef sqlite3_stmt DatabaseQuery;
typedef sqlite3_blob DatabaseBlob;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Database, sqlite3_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DatabaseQuery, sqlite3_finalize)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DatabaseBlob, sqlite3_blob_close)

/* `path` is absolute. */
Database *database_open(const char *path, GError **error);

DatabaseQuery *database_prepare(Database *database, const char *sql, GError **error);

/* A result column's bytes, as a file holds them: text and numbers in UTF-8. */
const void *database_bytes(DatabaseQuery *query, int column, size_t *size);

/* Sets `error` from the connection's last call, and returns false. */
bool database_fail(Database *database, GError **error);
