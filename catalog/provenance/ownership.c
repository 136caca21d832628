/* Finds the table that owns an object, and remembers the answers. */
#include "catalog/provenance/ownership.h"

#include "catalog/db/records.h"
#include "catalog/provenance/blob_views.h"

#include <string.h>

struct Ownership {
    Catalog *catalog;
    GPtrArray *tables;
    GHashTable *answers; /* "TABLE URI" -> whether the table owns the object */
};

Ownership *ownership_new(Catalog *catalog, GError **error)
{
    GPtrArray *tables = table_list(catalog, error);
    if (!tables)
        return NULL;
    Ownership ownership = {catalog, tables,
                           g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return g_memdup2(&ownership, sizeof ownership);
}

void ownership_free(Ownership *ownership)
{
    g_ptr_array_unref(ownership->tables);
    g_hash_table_unref(ownership->answers);
    g_free(ownership);
}

/* What the catalog has on a stored blob; zeros for any other. */
typedef struct {
    const Table *table;
    Holds holds;
    ViewTarget place;
    int64_t object;
} Record;

static bool read_record(const Ownership *ownership, int64_t blob, Record *record, GError **error)
{
    g_auto(Query) query = query_start(ownership->catalog,
                                      "SELECT b.tab, holds, col, row, object FROM rowfs_blobs b "
                                      "JOIN rowfs_columns c ON c.id = col WHERE b.id = ?2",
                                      ARGS(arg_int(blob)));
    *record = (Record){};
    if (!query_next(&query))
        return query_ok(&query, error);
    *record = (Record){
        .holds = (Holds)query_int(&query, 1),
        .place = {query_int(&query, 2), query_int(&query, 3)},
        .object = query_int(&query, 4),
    };
    for (guint i = 0; i < ownership->tables->len; i++)
        if (((const Table *)ownership->tables->pdata[i])->id == query_int(&query, 0))
            record->table = ownership->tables->pdata[i];
    return true;
}

static bool follow_view(const Ownership *ownership, Record *record, GError **error)
{
    bool is_view;
    TargetState target;
    return record->holds != HOLDS_VIEWS ||
           (view_forward(ownership->catalog, &record->place, &is_view, error) &&
            view_look(ownership->catalog, record->place, &target, error) &&
            read_record(ownership, target.blob, record, error));
}

static bool lies_in_storage(const Table *table, const char *uri)
{
    return table->storage && g_str_has_prefix(uri, table->storage) &&
           uri[strlen(table->storage)] == '/' && !strstr(uri, "/../");
}

/* The cheap questions come first. The last scans the table's blobs, but only for a pack. */
static const char owns_object[] =
    "SELECT 1 FROM rowfs_objects o "
    "WHERE uri = coalesce((SELECT uri FROM rowfs_objects WHERE id = ?3), ?4) AND CASE "
    "WHEN EXISTS (SELECT 1 FROM rowfs_inputs i CROSS JOIN rowfs_sources s "
    " WHERE i.object = o.id AND s.id = i.source AND s.tab = ?2) THEN 1 "
    "WHEN NOT managed THEN EXISTS (SELECT 1 FROM rowfs_sources s CROSS JOIN rowfs_inputs i "
    " CROSS JOIN rowfs_references r "
    " WHERE s.tab = ?2 AND i.source = s.id AND r.input = i.id AND r.object = o.id) "
    "ELSE EXISTS (SELECT 1 FROM rowfs_blobs WHERE id > ?5 AND id < ?6 AND object = o.id "
    " AND col IN (SELECT id FROM rowfs_columns WHERE tab = ?2 AND holds = ?7)) END";

static bool owns(Ownership *ownership, const Table *table, const Record *record, const char *uri,
                 bool *is_owner, GError **error)
{
    g_autofree char *question = g_strconcat(table->name, " ", uri, NULL);
    void *answer;
    if (g_hash_table_lookup_extended(ownership->answers, question, NULL, &answer)) {
        *is_owner = answer != NULL;
        return true;
    }
    int64_t found = lies_in_storage(table, uri);
    int64_t base = blob_base(table->id);
    if (!found && !query_one(ownership->catalog, owns_object,
                             ARGS(arg_int(table->id), arg_int(record->object),
                                  arg_text(uri_to_stored(ownership->catalog, uri)), arg_int(base),
                                  arg_int(base + BLOB_RANGE), arg_int(HOLDS_ANY)),
                             &found, error))
        return false;
    *is_owner = found;
    g_hash_table_insert(ownership->answers, g_steal_pointer(&question), GINT_TO_POINTER(*is_owner));
    return true;
}

static const Table *table_named(const Ownership *ownership, const char *name)
{
    for (guint i = 0; name && i < ownership->tables->len; i++)
        if (g_ascii_strcasecmp(((const Table *)ownership->tables->pdata[i])->name, name) == 0)
            return ownership->tables->pdata[i];
    return NULL;
}

bool ownership_find(Ownership *ownership, const Blob *blob, const char *preferred, Owners *owners,
                    GError **error)
{
    Record record;
    if (!read_record(ownership, blob->id, &record, error))
        return false;
    *owners = (Owners){record.table};
    if (!follow_view(ownership, &record, error))
        return false;

    /* A pack may hold the values of several tables, so a value's own record counts before it. */
    const Object *object = blob->descriptor.object;
    if (!object || (object->managed && record.holds == HOLDS_ANY)) {
        owners->owner = record.table;
        return true;
    }
    const Table *first[] = {table_named(ownership, preferred), record.table};
    for (guint i = 0; !owners->owner && i < G_N_ELEMENTS(first) + ownership->tables->len; i++) {
        const Table *table =
            i < G_N_ELEMENTS(first) ? first[i] : ownership->tables->pdata[i - G_N_ELEMENTS(first)];
        bool is_owner = false;
        if (table && !owns(ownership, table, &record, object->uri, &is_owner, error))
            return false;
        owners->owner = is_owner ? table : NULL;
    }
    return true;
}
