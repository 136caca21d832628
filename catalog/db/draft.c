/* Takes a catalog's write lock, and begins, commits or undoes a write. */
#include "catalog/db/draft.h"

#include "base/units.h"
#include "catalog/db/connection.h"
#include "catalog/db/format.h"
#include "catalog/db/hold.h"
#include "catalog/db/lock_holder.h"
#include "catalog/db/records.h"
#include "catalog/db/schema.h"
#include "catalog/db/upgrade.h"

#include <unistd.h>

#define DEFAULT_LOCK_SECONDS 30

/* An attempt to lock keeps new readers out. The pause after it is longer than any for which SQLite
 * makes them sleep, so they get in. */
#define ATTEMPT_MS 100
#define RETRY_PAUSE (120 * MILLISECOND)

#define COMMIT_WAIT_MS 30000

/* Makes wait_for_lock() try again. */
static bool fail_raced(GError **error)
{
    return fail(error, ERROR_UNAVAILABLE, "another process got there first");
}

static bool is_empty(Catalog *catalog, bool *empty, GError **error)
{
    int64_t schema, application;
    if (!query_one(catalog, "PRAGMA schema_version", NULL, &schema, error) ||
        !query_one(catalog, "PRAGMA application_id", NULL, &application, error))
        return false;
    *empty = schema == 0 && application == 0;
    return true;
}

static bool gives_wal(Catalog *catalog, const char *pragma, bool *wal, GError **error)
{
    g_auto(Query) query = query_start(catalog, pragma, NULL);
    *wal = query_next(&query) && g_strcmp0(query_text(&query, 0), "wal") == 0;
    query_next(&query); /* a change of mode is committed by the last step */
    return query_ok(&query, error);
}

static bool is_in_wal_mode(Catalog *catalog, bool *wal, GError **error)
{
    return gives_wal(catalog, "PRAGMA main.journal_mode", wal, error);
}

/* The switch changes only the file's header, and is made with no journal file: one that a killed
 * writer left behind would stop all readers, since they cannot roll it back. */
static bool enter_wal_mode(Catalog *catalog, bool *entered, GError **error)
{
    if (!is_in_wal_mode(catalog, entered, error))
        return false;
    return *entered ||
           (query_execute(catalog, error, "PRAGMA main.journal_mode = MEMORY") &&
            gives_wal(catalog, "PRAGMA main.journal_mode = WAL", entered, error) &&
            (*entered || query_execute(catalog, error, "PRAGMA main.journal_mode = DELETE")));
}

/* In WAL mode readers and the writer never wait for each other. A reader that closes may take the
 * file out of it again before the lock is held. Before SQLite 3.51.3, a write that overlaps another
 * process's checkpoint can be lost, so none does. */
static bool lock_existing(Catalog *catalog, GError **error)
{
    bool entered, stayed;
    if (!connection_pin(catalog, error))
        return false;
    if (catalog->publication)
        return draft_refuse_replica(catalog->publication->uri, error);
    if (!enter_wal_mode(catalog, &entered, error) ||
        !query_execute(catalog, error, "BEGIN IMMEDIATE") ||
        !is_in_wal_mode(catalog, &stayed, error))
        return false;
    return entered == stayed && !connection_has_moved(catalog) &&
                   !hold_has_checkpoint(catalog->path)
               ? connection_pin(catalog, error)
               : fail_raced(error);
}

/* A new catalog has no readers, so its pages can be written once, not through a log. A page of
 * SQLite's default size would hold a single vector of 512 floats, and be half empty. */
static bool lock_new(Catalog *catalog, GError **error)
{
    bool empty = false;
    bool locked = query_execute(catalog, NULL, "PRAGMA page_size = 16384; BEGIN EXCLUSIVE") &&
                  is_empty(catalog, &empty, NULL);
    if (connection_has_moved(catalog) || (locked && !empty))
        return fail_raced(error);
    return locked ? format_complete(catalog, error) : fail_sqlite(catalog, error);
}

static Catalog *try_lock(const char *path, GError **error)
{
    g_autoptr(Catalog) catalog =
        connection_open(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, error);
    if (!catalog)
        return NULL;
    sqlite3_busy_timeout(catalog->db, ATTEMPT_MS);

    /* A first commit is made by deleting its journal, and only EXTRA syncs that. */
    bool empty;
    if (!is_empty(catalog, &empty, error) ||
        !query_execute(catalog, error,
                       "PRAGMA synchronous = EXTRA; PRAGMA secure_delete = OFF;"
                       "PRAGMA cache_size = 2048; PRAGMA temp.cache_size = -16384") ||
        !(empty ? lock_new : lock_existing)(catalog, error))
        return NULL;
    sqlite3_busy_timeout(catalog->db, COMMIT_WAIT_MS);
    return g_steal_pointer(&catalog);
}

static Catalog *wait_for_lock(const char *path, GError **error)
{
    const char *setting = g_getenv("ROWFS_LOCK_TIMEOUT");
    guint64 seconds = DEFAULT_LOCK_SECONDS;
    if (setting && !g_ascii_string_to_unsigned(setting, 10, 0, INT_MAX, &seconds, NULL)) {
        fail(error, ERROR_USAGE, "ROWFS_LOCK_TIMEOUT: '%s' is not a number of seconds", setting);
        return NULL;
    }
    int64_t deadline = g_get_monotonic_time() + (int64_t)seconds * SECOND;
    do {
        GError *failure = NULL;
        Catalog *catalog = try_lock(path, &failure);
        if (catalog)
            return catalog;
        if (!error_is(failure, ERROR_UNAVAILABLE)) {
            g_propagate_error(error, failure);
            return NULL;
        }
        g_error_free(failure);
        g_usleep(RETRY_PAUSE);
    } while (g_get_monotonic_time() < deadline);

    g_autofree char *holder = lock_holder(path);
    fail(error, ERROR_UNAVAILABLE,
         "%s: still locked by %s after %d s; try again when it has finished, or "
         "raise ROWFS_LOCK_TIMEOUT",
         path, holder, (int)seconds);
    return NULL;
}

static bool add_commit(Draft *draft, const char *operation, GError **error)
{
    Catalog *catalog = draft->catalog;
    draft->time = g_get_real_time() * (NANOS_PER_SECOND / SECOND);
    draft->last_text = BLOB_TEXT_BASE;

    g_auto(Query) last = query_start(
        catalog, "SELECT time + 1, last_entry, last_text FROM rowfs_commits WHERE id = ?1", NULL);
    if (query_next(&last)) {
        draft->time = MAX(draft->time, query_int(&last, 0));
        draft->last_entry = query_int(&last, 1);
        draft->last_text = query_int(&last, 2);
    }
    if (!is_counter(catalog->commit) || !is_counter(draft->last_entry) ||
        !is_counter(draft->last_text))
        return fail_damaged(catalog, error, "commit", catalog->commit);
    return query_ok(&last, error) &&
           query_insert(catalog,
                        "INSERT INTO rowfs_commits (time, operation, last_entry, last_text) "
                        "VALUES (?2, ?3, 0, 0)",
                        ARGS(arg_int(draft->time), arg_text(operation)), &catalog->commit, error);
}

static bool commit(Draft *draft, GError **error)
{
    Catalog *catalog = draft->catalog;
    g_autoptr(Hold) checkpoint = hold_checkpoint(catalog->path);
    if (!query_execute(catalog, error, "COMMIT")) {
        int code = sqlite3_errcode(catalog->db);
        draft->in_doubt = code == SQLITE_IOERR || code == SQLITE_NOMEM;
        if (draft->in_doubt)
            g_prefix_error(error, "the commit may or may not have been made: ");
        return false;
    }
    draft->created = false;
    connection_checkpoint(catalog);
    return true;
}

/* The upgrade is committed by itself, so that a write which changes nothing need not repeat it. */
static Catalog *lock_upgraded(const char *path, GError **error)
{
    g_autoptr(Catalog) catalog = wait_for_lock(path, error);
    if (!catalog || catalog->format == FORMAT_CURRENT)
        return g_steal_pointer(&catalog);
    if (!upgrade_run(catalog, error) || !commit(&(Draft){catalog}, error))
        return NULL;
    g_message("%s: upgraded to format %d, which older releases of rowfs cannot open", path,
              FORMAT_CURRENT);
    upgrade_remove_copy(catalog->path);
    g_clear_pointer(&catalog, catalog_close);
    return wait_for_lock(path, error);
}

Draft *draft_begin(const char *path, const char *operation, GError **error)
{
    bool missing = !g_file_test(path, G_FILE_TEST_EXISTS);
    Catalog *catalog = lock_upgraded(path, error);
    if (!catalog)
        return NULL;

    g_autoptr(Draft) draft = g_new0(Draft, 1);
    draft->catalog = catalog;
    draft->created = missing && catalog->commit == 0;
    if (!schema_create_scratch(catalog, error) || !add_commit(draft, operation, error))
        return NULL;
    return g_steal_pointer(&draft);
}

bool draft_commit(Draft *draft, GError **error)
{
    return query_run(draft->catalog,
                     "UPDATE rowfs_commits SET inserted = ?2, updated = ?3, deleted = ?4, "
                     "last_entry = ?5, last_text = ?6 WHERE id = ?1",
                     ARGS(arg_int(draft->inserted), arg_int(draft->updated),
                          arg_int(draft->deleted), arg_int(draft->last_entry),
                          arg_int(draft->last_text)),
                     error) &&
           commit(draft, error);
}

bool draft_commit_unseen(Draft *draft, GError **error)
{
    return query_run(draft->catalog, "DELETE FROM rowfs_commits WHERE id = ?1", NULL, error) &&
           commit(draft, error);
}

/* Under the lock, since another writer may be waiting for the same file; and with no journal file,
 * whose name could by then be a new catalog's. */
static void remove_if_empty(Catalog *catalog)
{
    bool empty;
    sqlite3_busy_timeout(catalog->db, ATTEMPT_MS);
    if (query_execute(catalog, NULL, "PRAGMA main.journal_mode = MEMORY; BEGIN EXCLUSIVE") &&
        is_empty(catalog, &empty, NULL) && empty && !connection_has_moved(catalog))
        unlink(catalog->path);
}

void draft_free(Draft *draft)
{
    if (!sqlite3_get_autocommit(draft->catalog->db))
        query_execute(draft->catalog, NULL, "ROLLBACK");
    if (draft->created)
        remove_if_empty(draft->catalog);
    catalog_close(draft->catalog);
    g_free(draft);
}

int64_t draft_time_after(const Draft *draft, int64_t earlier)
{
    if (earlier / NANOS_PER_SECOND < draft->time / NANOS_PER_SECOND)
        return draft->time;
    return MIN(earlier, INT64_MAX - NANOS_PER_SECOND) + NANOS_PER_SECOND;
}

bool draft_refuse_replica(const char *uri, GError **error)
{
    return fail(error, ERROR_DENIED,
                "%s: a published catalog is read-only; change the publisher's, and publish again",
                uri);
}
