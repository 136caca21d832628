/* The SQL on the ledger of shared objects. */
#include "catalog/upkeep/ledger.h"

#include "base/units.h"
#include "catalog/db/connection.h"
#include "catalog/db/query.h"

#include <inttypes.h>
#include <sys/random.h>
#include <unistd.h>

#define SUFFIX ".shares"

/* An object that has had no URL may still be uploading, for up to this long. */
#define UPLOAD_TIME (86400 * SECOND)

static const char ledger_sql[] = {
#embed "ledger.sql"
    , 0};

struct Ledger {
    Catalog *file;   /* not a catalog, but opened with the same safeguards */
    GArray *retired; /* of int64_t: the entries that ledger_retire() gave */
};

char *ledger_path(Catalog *catalog, const char *cache_directory)
{
    if (!catalog->publication && access(catalog->directory, W_OK) == 0)
        return g_strconcat(catalog->path, SUFFIX, NULL);
    const char *name = catalog->publication ? catalog->publication->uri : catalog->path;
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA1, name, -1);
    return g_strconcat(cache_directory, "/shares/", hash, SUFFIX, NULL);
}

Ledger *ledger_open(const char *path, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(path);
    g_mkdir_with_parents(directory, 0700); /* the opening reports a failure */
    g_autoptr(Catalog) file =
        connection_open(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, error);
    /* In this journal mode only EXTRA makes a commit outlast a power loss. */
    if (!file || !query_execute(file, error, "PRAGMA synchronous = EXTRA; %s", ledger_sql))
        return NULL;
    Ledger ledger = {g_steal_pointer(&file), g_array_new(false, false, sizeof(int64_t))};
    return g_memdup2(&ledger, sizeof ledger);
}

void ledger_close(Ledger *ledger)
{
    catalog_close(ledger->file);
    g_array_unref(ledger->retired);
    g_free(ledger);
}

char *ledger_entry_uri(const LedgerEntry *entry)
{
    return g_strconcat(entry->root, "/shared/", entry->batch, "/", entry->name, NULL);
}

static bool begin(Ledger *ledger, GError **error)
{
    return query_execute(ledger->file, error, "BEGIN IMMEDIATE");
}

static bool end(Ledger *ledger, bool worked, GError **error)
{
    if (worked && query_execute(ledger->file, error, "COMMIT"))
        return true;
    query_execute(ledger->file, NULL, "ROLLBACK");
    return false;
}

#define ENTRY_ARGS(entry) arg_text((entry)->root), arg_text((entry)->name), arg_text((entry)->type)
#define IN_USE "root = ?2 AND name = ?3 AND type = ?4 AND NOT retired"

static bool insert(Ledger *ledger, const LedgerEntry *entry, bool retired, GError **error)
{
    return query_run(ledger->file, "INSERT INTO shares VALUES (NULL, ?2, ?3, ?4, ?5, ?6, NULL, ?7)",
                     ARGS(ENTRY_ARGS(entry), arg_text(entry->batch), arg_int(g_get_real_time()),
                          arg_int(retired)),
                     error);
}

static bool reserve(Ledger *ledger, LedgerEntry *entry, const char *batch, GError **error)
{
    g_auto(Query) query = query_start(ledger->file, "SELECT batch FROM shares WHERE " IN_USE,
                                      ARGS(ENTRY_ARGS(entry)));
    entry->is_new = !query_next(&query);
    g_autofree char *found = entry->is_new ? g_strdup(batch) : query_string(&query, 0);
    g_strlcpy(entry->batch, found, sizeof entry->batch);
    return query_ok(&query, error) && (!entry->is_new || insert(ledger, entry, false, error));
}

bool ledger_reserve(Ledger *ledger, const GPtrArray *entries, GError **error)
{
    uint64_t random;
    if (getentropy(&random, sizeof random) != 0)
        return fail_errno(error, "%s", ledger->file->path);
    g_autofree char *batch = g_strdup_printf("%016" PRIx64, random);

    bool worked = begin(ledger, error);
    for (guint i = 0; worked && i < entries->len; i++)
        worked = reserve(ledger, entries->pdata[i], batch, error);
    return end(ledger, worked, error);
}

/* If gc has retired the entry meanwhile, the object may have been uploaded after gc deleted it. A
 * new retired entry makes the next gc delete it again. */
static bool confirm(Ledger *ledger, LedgerEntry *entry, GError **error)
{
    if (!query_run(ledger->file,
                   "UPDATE shares SET expires = max(coalesce(expires, 0), ?6) WHERE " IN_USE
                   " AND batch = ?5",
                   ARGS(ENTRY_ARGS(entry), arg_text(entry->batch), arg_int(entry->expires)), error))
        return false;
    entry->is_kept = sqlite3_changes(ledger->file->db) > 0;
    return entry->is_kept || insert(ledger, entry, true, error);
}

bool ledger_confirm(Ledger *ledger, const GPtrArray *entries, GError **error)
{
    bool worked = begin(ledger, error);
    for (guint i = 0; worked && i < entries->len; i++) {
        LedgerEntry *entry = entries->pdata[i];
        worked = !entry->expires || confirm(ledger, entry, error);
    }
    return end(ledger, worked, error);
}

GPtrArray *ledger_retire(Ledger *ledger, GError **error)
{
    if (!query_run(ledger->file,
                   "UPDATE shares SET retired = 1 WHERE coalesce(expires, reserved + ?3) < ?2",
                   ARGS(arg_int(g_get_real_time()), arg_int(UPLOAD_TIME)), error))
        return NULL;

    /* A ledger may come from anyone, so only objects with the names that rowfs gives are deleted.
     */
    g_autoptr(GRegex) ours =
        g_regex_new("/shared/[0-9a-f]{16}/[0-9a-f]{64}(\\.[\\w.+-]+)?\\z", G_REGEX_RAW, 0, NULL);
    g_autoptr(GPtrArray) uris = g_ptr_array_new_with_free_func(g_free);
    g_auto(Query) query = query_start(
        ledger->file,
        "SELECT id, root || '/shared/' || batch || '/' || name FROM shares WHERE retired", NULL);
    while (query_next(&query)) {
        int64_t id = query_int(&query, 0);
        g_array_append_val(ledger->retired, id);
        g_autofree char *uri = query_string(&query, 1);
        if (g_regex_match(ours, uri, 0, NULL))
            g_ptr_array_add(uris, g_steal_pointer(&uri));
    }
    return query_ok(&query, error) ? g_steal_pointer(&uris) : NULL;
}

bool ledger_forget(Ledger *ledger, GError **error)
{
    bool worked = begin(ledger, error);
    for (guint i = 0; worked && i < ledger->retired->len; i++)
        worked = query_run(ledger->file, "DELETE FROM shares WHERE id = ?2",
                           ARGS(arg_int(g_array_index(ledger->retired, int64_t, i))), error);
    return end(ledger, worked, error);
}
