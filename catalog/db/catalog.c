/* Opens, verifies and closes a connection to a catalog. */
#include "base/uri_root.h"
#include "catalog/db/connection.h"
#include "catalog/db/format.h"
#include "catalog/db/history.h"
#include "catalog/db/query.h"
#include "catalog/db/records.h"
#include "catalog/db/upgrade.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Readers wait only while a writer switches the journal's mode, or makes the first commit. */
#define READER_WAIT_MS 30000

#define CHECKPOINT_WAIT_MS 1000

/* The start of an SQLite file. */
typedef struct {
    char magic[16];
    uint8_t page_size[2];
    uint8_t write_version; /* 2 in WAL mode */
    uint8_t other[49];
    uint32_t application_id; /* big-endian */
} FileHeader;

/* Through SQLite's own descriptor: to close another would drop this process's locks. */
static bool read_header(sqlite3 *db, FileHeader *header)
{
    sqlite3_file *file = NULL;
    return sqlite3_file_control(db, "main", SQLITE_FCNTL_FILE_POINTER, &file) == SQLITE_OK &&
           file && file->pMethods &&
           file->pMethods->xRead(file, header, sizeof *header, 0) == SQLITE_OK &&
           memcmp(header->magic, "SQLite format 3", sizeof header->magic) == 0 &&
           GUINT32_FROM_BE(header->application_id) == FORMAT_APPLICATION_ID;
}

char *connection_real_path(const char *path)
{
    char *real = realpath(path, NULL);
    if (real)
        return real;
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *real_directory = realpath(directory, NULL);
    return real_directory ? g_build_filename(real_directory, name, NULL)
                          : g_canonicalize_filename(path, NULL);
}

char *catalog_pack_directory(const char *path)
{
    g_autofree char *real = connection_real_path(path);
    return g_strconcat(real, ".packs", NULL);
}

bool catalog_is_at(const char *path)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return false;
    g_autofree char *real = connection_real_path(path);
    sqlite3 *db = NULL;
    FileHeader header;
    bool found = sqlite3_open_v2(real, &db, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK &&
                 read_header(db, &header);
    sqlite3_close(db);
    return found;
}

/* Only a first commit has a journal; later ones go through the write-ahead log. */
bool catalog_is_unfinished(const char *path)
{
    g_autofree char *real = connection_real_path(path);
    g_autofree char *journal = g_strconcat(real, "-journal", NULL);
    struct stat status;
    return stat(real, &status) == 0 && S_ISREG(status.st_mode) &&
           (status.st_size == 0 || g_file_test(journal, G_FILE_TEST_EXISTS));
}

/* A catalog may come from anyone, so nothing in its schema may run: rowfs makes its own views. */
static bool harden(Catalog *catalog, GError **error)
{
    static const int off[] = {
        SQLITE_DBCONFIG_TRUSTED_SCHEMA, SQLITE_DBCONFIG_ENABLE_TRIGGER,
        SQLITE_DBCONFIG_ENABLE_VIEW,    SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER,
        SQLITE_DBCONFIG_DQS_DML,        SQLITE_DBCONFIG_DQS_DDL,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(off); i++)
        sqlite3_db_config(catalog->db, off[i], 0, NULL);
    sqlite3_db_config(catalog->db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_limit(catalog->db, SQLITE_LIMIT_ATTACHED, 0);
    return query_execute(catalog, error, "PRAGMA cell_size_check = ON; PRAGMA mmap_size = 0");
}

Catalog *connection_open(const char *path, int flags, GError **error)
{
    g_autoptr(Catalog) catalog = g_new0(Catalog, 1);
    catalog->path = connection_real_path(path);
    catalog->directory = g_strndup(catalog->path, strrchr(catalog->path, '/') + 1 - catalog->path);
    catalog->statements = query_cache_new();
    catalog->arg_functions = g_hash_table_new_full(NULL, NULL, NULL, g_free);

    struct stat status;
    if (stat(catalog->path, &status) == 0 && !S_ISREG(status.st_mode)) {
        fail(error, ERROR_INVALID, "%s: not a rowfs catalog", path);
        return NULL;
    }
    if (sqlite3_open_v2(catalog->path, &catalog->db, flags | SQLITE_OPEN_NOMUTEX, NULL)) {
        /* SQLite tries again read-only, and so reports a file that it may not create as missing. */
        if (!(flags & SQLITE_OPEN_CREATE) || access(catalog->directory, W_OK) == 0)
            errno = sqlite3_system_errno(catalog->db);
        fail_errno(error, "%s", path);
        return NULL;
    }
    sqlite3_busy_timeout(catalog->db, READER_WAIT_MS);
    return harden(catalog, error) ? g_steal_pointer(&catalog) : NULL;
}

static bool read_origin(Catalog *catalog, GError **error)
{
    g_auto(Query) query =
        query_start(catalog, "SELECT uri, etag, size, mtime FROM rowfs_origin", NULL);
    if (!query_next(&query))
        return query_ok(&query, error);
    g_autofree char *uri = query_string(&query, 0);
    g_clear_pointer(&catalog->publication, object_unref);
    catalog->publication = object_new(&(Object){.uri = uri,
                                                .etag = query_text(&query, 1),
                                                .size = (uint64_t)query_int(&query, 2),
                                                .mtime = query_int(&query, 3)});
    if (uri_scheme(uri) == SCHEME_WEB)
        *strchrnul(uri, '?') = '\0';
    const char *slash = strrchr(uri, '/');
    g_free(catalog->directory);
    catalog->directory = slash ? g_strndup(uri, slash + 1 - uri) : g_strdup("/");
    return true;
}

bool connection_pin(Catalog *catalog, GError **error)
{
    FileHeader header;
    if (!read_header(catalog->db, &header))
        return fail(error, ERROR_INVALID, "%s: not a rowfs catalog", catalog->path);
    return format_verify(catalog, error) && read_origin(catalog, error) &&
           query_one(catalog, "SELECT max(id) FROM rowfs_commits", NULL, &catalog->commit, error);
}

bool connection_upgrade(Catalog *catalog, GError **error)
{
    return connection_pin(catalog, error) &&
           (catalog->format == FORMAT_CURRENT ||
            (query_execute(catalog, error, "BEGIN IMMEDIATE") && upgrade_run(catalog, error) &&
             query_execute(catalog, error, "COMMIT")));
}

Catalog *connection_open_to_change(const char *path, GError **error)
{
    g_autoptr(Catalog) catalog = connection_open(path, SQLITE_OPEN_READWRITE, error);
    return catalog && connection_upgrade(catalog, error) ? g_steal_pointer(&catalog) : NULL;
}

bool connection_copy(Catalog *from, Catalog *to, GError **error)
{
    sqlite3_backup *backup = sqlite3_backup_init(to->db, "main", from->db, "main");
    if (!backup)
        return fail_sqlite(to, error);
    sqlite3_backup_step(backup, -1);
    return sqlite3_backup_finish(backup) == SQLITE_OK || fail_sqlite(to, error);
}

void connection_checkpoint(Catalog *catalog)
{
    sqlite3_busy_timeout(catalog->db, CHECKPOINT_WAIT_MS);
    sqlite3_wal_checkpoint_v2(catalog->db, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
}

/* The transaction stays open, so that the file is locked once and not for each query. */
static bool begin_reading(Catalog *catalog, GError **error)
{
    return query_execute(catalog, error, "BEGIN") && connection_pin(catalog, error) &&
           query_execute(catalog, error, "PRAGMA cache_size = -3072");
}

Catalog *catalog_open(const char *path, GError **error)
{
    g_autoptr(Catalog) catalog = connection_open(path, SQLITE_OPEN_READONLY, error);
    if (!catalog || !begin_reading(catalog, error)) {
        if (catalog_is_unfinished(path)) {
            g_clear_error(error);
            fail(error, ERROR_NOT_FOUND,
                 "%s: not a rowfs catalog yet: its first write has not ended", path);
        }
        return NULL;
    }
    if (catalog->format != FORMAT_CURRENT) {
        g_autoptr(Catalog) original = g_steal_pointer(&catalog);
        catalog = upgrade_open_copy(original, error);
        if (!catalog || !query_execute(original, error, "COMMIT"))
            return NULL;
        g_free(catalog->directory);
        catalog->directory = g_strdup(original->directory);
        catalog->original = g_steal_pointer(&original);
        if (!begin_reading(catalog, error))
            return NULL;
    }
    return query_execute(catalog, error, "COMMIT") ? g_steal_pointer(&catalog) : NULL;
}

bool connection_has_moved(Catalog *catalog)
{
    int moved = 0;
    sqlite3_file_control(catalog->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved;
}

static bool is_left_in_wal_mode(Catalog *catalog)
{
    FileHeader header;
    return catalog->db && !catalog->publication && read_header(catalog->db, &header) &&
           header.write_version == 2;
}

/* This works only for the last connection to close, and only where it may write the file.
 * MEMORY is not stored in the file, and spares the switch a journal that a crash could leave. */
static void leave_wal_mode(sqlite3 *db)
{
    sqlite3_busy_timeout(db, 0);
    sqlite3_exec(db, "PRAGMA main.journal_mode = MEMORY", NULL, NULL, NULL);
}

/* Takes the file out of WAL mode, so that it opens from a read-only directory. A writer does that
 * through its own connection, unless the file has moved and the log's name may be another's. A
 * reader needs a new connection, and so does a writer that another closing one kept from it. */
static void disconnect(Catalog *catalog)
{
    if (is_left_in_wal_mode(catalog) && !sqlite3_db_readonly(catalog->db, "main") &&
        !connection_has_moved(catalog))
        leave_wal_mode(catalog->db);
    bool in_wal_mode = is_left_in_wal_mode(catalog);
    sqlite3_close_v2(catalog->db);

    sqlite3 *db = NULL;
    if (in_wal_mode &&
        sqlite3_open_v2(catalog->path, &db, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK)
        leave_wal_mode(db);
    sqlite3_close(db);
}

void catalog_close(Catalog *catalog)
{
    g_hash_table_unref(catalog->statements);
    disconnect(catalog);
    g_clear_pointer(&catalog->original, catalog_close);
    g_clear_pointer(&catalog->superseded, catalog_close);
    g_hash_table_unref(catalog->arg_functions);
    g_clear_pointer(&catalog->operands, g_array_unref);
    records_forget(catalog);
    g_clear_pointer(&catalog->publication, object_unref);
    g_free(catalog->naming.ext);
    g_free(catalog->naming.main_column);
    g_free(catalog->directory);
    g_free(catalog->path);
    g_free(catalog);
}

const char *catalog_path(const Catalog *catalog)
{
    return catalog->path;
}

int64_t catalog_commit(const Catalog *catalog)
{
    return catalog->commit;
}

/* An upgraded copy lacks the commits that were made after it, so its connection opens the catalog
 * again. The old SQLite connection stays open, since callers may still have statements on it. */
static bool leave_outdated_copy(Catalog *catalog, GError **error)
{
    int64_t newest;
    if (!history_find(catalog, NULL, &newest, error))
        return false;
    if (newest == catalog->original->commit)
        return true;
    Catalog *fresh = catalog_open(catalog->path, error);
    if (!fresh)
        return false;

    Catalog *old = g_memdup2(catalog, sizeof *catalog);
    *catalog = *fresh;
    catalog->commit = old->commit;
    catalog->pool = old->pool;
    catalog->shares_transaction = old->shares_transaction;
    catalog->accepts_stored_handles = old->accepts_stored_handles;
    catalog->superseded = old;
    g_free(fresh);
    return sqlite3_get_autocommit(old->db) || query_execute(old, error, "ROLLBACK");
}

void catalog_pin(Catalog *catalog, int64_t commit)
{
    if (catalog->commit == commit)
        return;
    g_autoptr(GError) error = NULL;
    if (catalog->original && commit > catalog->original->commit &&
        !leave_outdated_copy(catalog, &error)) {
        g_warning("%s", error->message);
        return;
    }
    catalog->commit = commit;
    catalog->has_views = false;
    catalog->naming.table = 0;
}
