/* The SQL that prepares a snapshot for its readers. */
#include "catalog/publish/snapshot.h"

#include "base/uri_root.h"
#include "catalog/db/connection.h"
#include "catalog/db/records.h"
#include "catalog/publish/redaction.h"

/* The records of new packs have ids from here on, far above any that the source will give out. */
#define FIRST_PACK_ID ((int64_t)1 << 58)

static const char temporary_tables[] =
    "CREATE TEMP TABLE rowfs_to_pack (object INTEGER PRIMARY KEY);"
    "CREATE TEMP TABLE rowfs_planned (pack INTEGER, new_offset INTEGER, blob INTEGER, "
    "PRIMARY KEY (pack, new_offset, blob)) WITHOUT ROWID";

Catalog *snapshot_begin(Catalog *source, const char *path, GError **error)
{
    g_autoptr(Catalog) snapshot =
        connection_open(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, error);
    if (!snapshot || !query_execute(snapshot, error, "PRAGMA synchronous = OFF") ||
        !connection_copy(source, snapshot, error) ||
        !query_execute(snapshot, error, "PRAGMA journal_mode = TRUNCATE") ||
        !connection_pin(snapshot, error) ||
        !query_execute(snapshot, error, "BEGIN; %s", temporary_tables))
        return NULL;
    g_free(snapshot->directory);
    snapshot->directory = g_strdup(source->directory);
    return g_steal_pointer(&snapshot);
}

static bool check_portable(Catalog *snapshot, GError **error)
{
    g_auto(Query) query =
        query_start(snapshot,
                    "SELECT uri FROM rowfs_blobs "
                    "JOIN rowfs_objects o ON o.id = object WHERE codec = ?2 AND removed IS NULL",
                    ARGS(arg_int(CODEC_SQLITE)));
    if (query_next(&query))
        return fail(error, ERROR_UNSUPPORTED,
                    "%s: values in an SQLite database cannot be read from elsewhere; add it with "
                    "--copy",
                    query_text(&query, 0));
    return query_ok(&query, error);
}

/* A file that only earlier commits point into may have changed since. A pack never does. */
bool snapshot_each_need(Catalog *snapshot, NeedVisit visit, void *data, GError **error)
{
    if (!check_portable(snapshot, error))
        return false;
    g_auto(Query) query = query_start(
        snapshot,
        "SELECT id, id IN (SELECT object FROM rowfs_blobs JOIN rowfs_objects o ON o.id = object "
        " WHERE codec IS NULL AND coalesce(stored, length) = size), " OBJECT_SELECTION
        " FROM rowfs_objects WHERE iif(uri GLOB '*.pack' AND etag NOT NULL, "
        "id IN (SELECT object FROM rowfs_blobs), "
        "id IN (SELECT object FROM rowfs_blobs WHERE removed IS NULL))",
        NULL);
    while (query_next(&query)) {
        int64_t id = query_int(&query, 0);
        g_autoptr(Object) object = object_from_query(&query, 2);
        Need need = !uri_is_local(object->uri) ? NEED_REMOTE
                    : query_int(&query, 1)     ? NEED_WHOLE
                                               : NEED_VALUES;
        if (need == NEED_VALUES &&
            !query_run(snapshot, "INSERT INTO rowfs_to_pack VALUES (?2)", ARGS(arg_int(id)), error))
            return false;
        if ((need != NEED_REMOTE || object->managed) && !visit(data, id, object, need, error))
            return false;
    }
    return query_ok(&query, error);
}

bool snapshot_each_blob_to_pack(Catalog *snapshot, BlobVisit visit, void *data, GError **error)
{
    g_auto(Query) query =
        query_start(snapshot,
                    "SELECT " BLOB_FIELDS " FROM rowfs_blobs b WHERE object IN rowfs_to_pack "
                    "AND codec IS NOT ?2 ORDER BY object, offset, skip, length, id",
                    ARGS(arg_int(CODEC_SQLITE)));
    while (query_next(&query)) {
        g_auto(Blob) blob = {};
        if (!blob_from_query(&query, &blob, error) || !visit(data, &blob, error))
            return false;
    }
    return query_ok(&query, error);
}

bool snapshot_plan_blob(Catalog *snapshot, int64_t blob, int64_t pack, uint64_t offset,
                        GError **error)
{
    return query_run(snapshot, "INSERT INTO rowfs_planned VALUES (?2, ?3, ?4)",
                     ARGS(arg_int(pack), arg_int(offset), arg_int(blob)), error);
}

GArray *snapshot_list_pack(Catalog *snapshot, int64_t pack, GError **error)
{
    g_autoptr(GArray) blobs = blob_array_new();
    g_auto(Query) query = query_start(snapshot,
                                      "SELECT " BLOB_FIELDS
                                      " FROM rowfs_planned CROSS JOIN rowfs_blobs b ON id = blob "
                                      "WHERE pack = ?2 GROUP BY new_offset ORDER BY new_offset",
                                      ARGS(arg_int(pack)));
    while (query_next(&query)) {
        Blob blob;
        if (!blob_from_query(&query, &blob, error))
            return NULL;
        g_array_append_val(blobs, blob);
    }
    return query_ok(&query, error) ? g_steal_pointer(&blobs) : NULL;
}

/* The object keeps its URI, which rows show as `_source`. */
bool snapshot_move_whole(Catalog *snapshot, int64_t object, const char *name,
                         const Object *uploaded, GError **error)
{
    return query_run(
        snapshot, "UPDATE rowfs_objects SET copy = ?3, etag = ?4, mtime = ?5 WHERE id = ?2",
        ARGS(arg_int(object), arg_text(name), arg_text(uploaded->etag), arg_int(uploaded->mtime)),
        error);
}

/* A reader that follows the publication remembers objects by id. So the id follows from the name
 * and version, and never means another object in a later publication. */
bool snapshot_move_to_pack(Catalog *snapshot, int64_t pack, const char *name,
                           const Object *uploaded, GError **error)
{
    int64_t id = FIRST_PACK_ID + (int64_t)(uploaded->key.low % FIRST_PACK_ID);
    return query_run(snapshot,
                     "INSERT OR IGNORE INTO rowfs_objects (id, uri, etag, size, mtime, confined, "
                     "managed) "
                     "VALUES (?2, ?3, ?4, ?5, ?6, 0, ?7)",
                     ARGS(arg_int(id), arg_text(name), arg_text(uploaded->etag),
                          arg_int(uploaded->size), arg_int(uploaded->mtime),
                          arg_int(uploaded->managed)),
                     error) &&
           query_run(snapshot,
                     "UPDATE rowfs_blobs SET object = ?3, offset = new_offset, stored = NULL, "
                     "codec = NULL, "
                     "decoded = NULL, skip = NULL, detail = NULL, head = NULL "
                     "FROM rowfs_planned WHERE pack = ?2 AND id = blob",
                     ARGS(arg_int(pack), arg_int(id)), error);
}

/* The publisher's profile means nothing to readers. Without it, an object is read with theirs. */
static bool drop_profile(Catalog *snapshot, const char *uri, GError **error)
{
    g_autofree char *scheme = g_strndup(uri, uri_scheme_length(uri));
    g_autofree char *account = g_strndup(uri, uri_account_length(uri));
    return query_run(snapshot,
                     "UPDATE rowfs_objects SET copy = ?2 || substr(uri, length(?3) + 1) "
                     "WHERE ?2 != ?3 AND substr(uri, 1, length(?3)) = ?3",
                     ARGS(arg_text(scheme), arg_text(account)), error);
}

/* VACUUM writes the records to fresh pages, so no free space holds what was deleted. */
bool snapshot_finish(Catalog *snapshot, const char *uri, const char *path, GError **error)
{
    sqlite3_limit(snapshot->db, SQLITE_LIMIT_ATTACHED, 1);
    return redact_names(snapshot, error) && drop_profile(snapshot, uri, error) &&
           query_execute(snapshot, error, "COMMIT; VACUUM INTO %Q", path);
}
