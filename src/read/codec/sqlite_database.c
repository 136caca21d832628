#include "read/codec/sqlite_database.h"

#include "base/error.h"
#include "base/units.h"

#include <unistd.h>

#define LOCK_TIMEOUT (10 * SECOND)
#define LOCK_POLL MILLISECOND

/* SQLite's own handler backs off to 100 ms, and so misses the gaps that a busy writer leaves. */
static int wait_for_owner(void *, int tries)
{
    g_usleep(LOCK_POLL);
    return tries < LOCK_TIMEOUT / LOCK_POLL;
}

static int open_with(const char *path, const char *parameters, Database **database)
{
    g_autofree char *escaped = g_uri_escape_string(path, "/", FALSE);
    g_autofree char *uri = g_strconcat("file://", escaped, parameters, NULL);
    int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    int status = sqlite3_open_v2(uri, database, flags, NULL);
    if (status != SQLITE_OK)
        return status;

    sqlite3_busy_handler(*database, wait_for_owner, NULL);
    sqlite3_db_config(*database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(*database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(*database, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    return sqlite3_exec(*database, "PRAGMA cell_size_check = ON; PRAGMA schema_version", NULL, NULL,
                        NULL);
}

static bool has_companion(const char *path, const char *suffix)
{
    g_autofree char *companion = g_strconcat(path, suffix, NULL);
    return access(companion, F_OK) == 0;
}

Database *database_open(const char *path, GError **error)
{
    g_autoptr(Database) database = NULL;
    int status = open_with(path, "", &database);

    /* In WAL mode even a reader makes files beside the database. Where it may not, and there are
     * none, nobody has the database open and its one file is all of it. */
    if ((status == SQLITE_READONLY || status == SQLITE_CANTOPEN) && !has_companion(path, "-wal") &&
        !has_companion(path, "-journal")) {
        g_clear_pointer(&database, sqlite3_close);
        status = open_with(path, "?immutable=1", &database);
    }
    if (status != SQLITE_OK) {
        database_fail(database, error);
        return NULL;
    }
    return g_steal_pointer(&database);
}

DatabaseQuery *database_prepare(Database *database, const char *sql, GError **error)
{
    DatabaseQuery *query;
    if (sqlite3_prepare_v2(database, sql, -1, &query, NULL) != SQLITE_OK)
        database_fail(database, error);
    return query;
}

const void *database_bytes(DatabaseQuery *query, int column, size_t *size)
{
    const void *bytes = sqlite3_column_type(query, column) == SQLITE_BLOB
                            ? sqlite3_column_blob(query, column)
                            : sqlite3_column_text(query, column);
    *size = bytes ? sqlite3_column_bytes(query, column) : 0;
    return bytes ? bytes : "";
}

bool database_fail(Database *database, GError **error)
{
    const char *cause = sqlite3_errmsg(database);
    switch (sqlite3_errcode(database)) {
    case SQLITE_BUSY:
        return fail(error, ERROR_UNAVAILABLE, "another program has kept it locked for %d s",
                    (int)(LOCK_TIMEOUT / SECOND));
    case SQLITE_READONLY:
        return fail(error, ERROR_DENIED,
                    "it needs recovery, which rowfs leaves to its owner; open it once in sqlite3");
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        return fail(error, ERROR_INVALID, "%s", cause);
    default:
        return fail(error, ERROR_FAILED, "%s", cause);
    }
}
