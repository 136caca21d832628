#include "catalog/provenance/object_info.h"

#include "catalog/db/records.h"

void blob_owner_clear(BlobOwner *owner)
{
    g_clear_pointer(&owner->table, g_free);
    g_clear_pointer(&owner->column, g_free);
    g_clear_pointer(&owner->key, g_free);
}

bool blob_owner(Catalog *catalog, int64_t blob, BlobOwner *owner, GError **error)
{
    g_auto(Query) query = query_start(
        catalog,
        "SELECT t.name, c.name, b.key, row FROM rowfs_blobs b JOIN rowfs_columns c ON c.id = col "
        "JOIN rowfs_tables t ON t.id = b.tab WHERE b.id = ?2",
        ARGS(arg_int(blob)));
    *owner = (BlobOwner){};
    if (query_next(&query))
        *owner = (BlobOwner){query_string(&query, 0), query_string(&query, 1),
                             g_strdup(query_text(&query, 2)), query_int(&query, 3)};
    return query_ok(&query, error);
}

bool catalog_each_object(Catalog *catalog, ObjectVisit visit, void *data, GError **error)
{
    /* SQLite makes each list only when an object gets as far as it. */
    g_auto(Query) query = query_start(
        catalog,
        "SELECT coalesce(copy, uri), size FROM rowfs_objects WHERE (managed AND retired IS NULL) "
        "OR +id IN (SELECT object FROM rowfs_inputs WHERE " LIVE ") "
        "OR +id IN (SELECT r.object FROM rowfs_inputs i "
        "CROSS JOIN rowfs_references r ON input = i.id WHERE " LIVE ") "
        "OR +id IN (SELECT object FROM rowfs_blobs WHERE " LIVE ")",
        NULL);
    while (query_next(&query)) {
        g_autofree char *uri = uri_from_stored(catalog, query_text(&query, 0));
        visit(data, uri, (uint64_t)query_int(&query, 1));
    }
    return query_ok(&query, error);
}

char *blob_live_table(Catalog *catalog, int64_t blob, int64_t *table)
{
    g_auto(Query) query =
        query_start(catalog,
                    "SELECT t.id, name FROM rowfs_blobs b JOIN rowfs_tables t ON t.id = tab "
                    "WHERE b.id = ?2 AND b.removed IS NULL",
                    ARGS(arg_int(blob)));
    if (!query_next(&query))
        return NULL;
    *table = query_int(&query, 0);
    return query_string(&query, 1);
}

GPtrArray *catalog_packs(Catalog *catalog, GError **error)
{
    g_autoptr(GPtrArray) packs = object_array_new();
    g_auto(Query) query =
        query_start(catalog, "SELECT " OBJECT_SELECTION " FROM rowfs_objects WHERE managed", NULL);
    while (query_next(&query))
        g_ptr_array_add(packs, object_from_query(&query, 0));
    return query_ok(&query, error) ? g_steal_pointer(&packs) : NULL;
}
