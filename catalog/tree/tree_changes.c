/* What a commit changed in the tree, for a mount whose kernel remembers the old one. The work grows
 * with the changes, not with the catalog. */
#include "catalog/tree/tree_kind.h"

typedef struct {
    Catalog *catalog;
    int64_t later;
    TreeChange tell;
    void *data;
} Teller;

/* ?2 is the later commit. */
#define JUST_REMOVED "removed > ?1 AND removed <= ?2"

static bool tell_gone(const Teller *teller, uint64_t id, GError **error)
{
    NamedEntry named;
    if (!tree_get_named(teller->catalog, id, &named, error))
        return false;
    if (named.entry.id) {
        teller->tell(teller->data, named.entry.parent, named.name, id);
        teller->tell(teller->data, named.entry.parent, NULL, 0);
    }
    return true;
}

/* The query gives the ids of blobs, and whether each is its row's main one, which has aliases. */
static bool tell_blobs_gone(const Teller *teller, Query *query, GError **error)
{
    while (query_next(query)) {
        int64_t blob = query_int(query, 0);
        if (!tell_gone(teller, entry_id(blob, ROLE_FILE), error) ||
            !tell_gone(teller, entry_id(blob, ROLE_ROWS_FILE), error) ||
            (query_int(query, 1) && (!tell_gone(teller, entry_id(blob, ROLE_ALIAS), error) ||
                                     !tell_gone(teller, entry_id(blob, ROLE_ROWS_ALIAS), error))))
            return false;
    }
    return query_ok(query, error);
}

static bool tell_of_blobs(const Teller *teller, GError **error)
{
    const Arg *later = ARGS(arg_int(teller->later));
    g_auto(Query) removed =
        query_start(teller->catalog,
                    "SELECT id, label IS NULL FROM rowfs_blobs INDEXED BY rowfs_blobs_by_removal "
                    "WHERE " JUST_REMOVED " AND added <= ?1 AND tab IS NOT NULL",
                    later);
    if (!tell_blobs_gone(teller, &removed, error))
        return false;

    /* Numbered files all change their names with the table's extension or templates. */
    g_auto(Query) renamed =
        query_start(teller->catalog,
                    "SELECT b.id, label IS NULL FROM rowfs_shapes s CROSS JOIN rowfs_blobs b "
                    "ON b.tab = s.tab AND b.added <= ?1 AND (b.removed IS NULL OR b.removed > ?2) "
                    "WHERE s.added <= ?1 AND top IS NULL AND s.removed > ?1 AND s.removed <= ?2",
                    later);
    return tell_blobs_gone(teller, &renamed, error);
}

static bool tell_of_entries(const Teller *teller, GError **error)
{
    g_auto(Query) removed =
        query_start(teller->catalog,
                    "SELECT id FROM rowfs_entries INDEXED BY rowfs_entries_by_removal "
                    "WHERE " JUST_REMOVED " AND added <= ?1",
                    ARGS(arg_int(teller->later)));
    while (query_next(&removed))
        if (!tell_gone(teller, entry_id(query_int(&removed, 0), ROLE_STORED), error))
            return false;

    g_auto(Query) grown =
        query_start(teller->catalog,
                    "SELECT DISTINCT parent FROM rowfs_entries NOT INDEXED WHERE parent "
                    "AND id > (SELECT last_entry FROM rowfs_commits WHERE id = ?1)",
                    NULL);
    while (query_next(&grown))
        teller->tell(teller->data, entry_id(query_int(&grown, 0), ROLE_STORED), NULL, 0);
    return query_ok(&removed, error) && query_ok(&grown, error);
}

static bool tell_of_tables(const Teller *teller, GError **error)
{
    g_auto(Query) tables = query_start(
        teller->catalog,
        "SELECT id, removed <= ?2, "
        "EXISTS (SELECT 1 FROM rowfs_shapes WHERE tab = t.id AND " JUST_REMOVED ") "
        "FROM rowfs_tables t WHERE " LIVE " AND (removed <= ?2 "
        "OR EXISTS (SELECT 1 FROM rowfs_totals WHERE tab = t.id AND col = 0 AND added > ?1) "
        "OR EXISTS (SELECT 1 FROM rowfs_shapes WHERE tab = t.id AND added > ?1))",
        ARGS(arg_int(teller->later)));
    while (query_next(&tables)) {
        int64_t table = query_int(&tables, 0);
        teller->tell(teller->data, entry_id(table, ROLE_TABLE), NULL, 0);
        teller->tell(teller->data, entry_id(table, ROLE_ROWS), NULL, 0);
        if ((query_int(&tables, 1) && !tell_gone(teller, entry_id(table, ROLE_ROWS), error)) ||
            (query_int(&tables, 2) && !tell_gone(teller, entry_id(table, ROLE_TABLE), error)))
            return false;
    }
    return query_ok(&tables, error);
}

bool tree_changes(Catalog *catalog, int64_t later, TreeChange tell, void *data, GError **error)
{
    Teller teller = {catalog, later, tell, data};
    tell(data, TREE_ROOT, NULL, 0);
    tell(data, TREE_ROWS, NULL, 0);
    tell(data, TREE_SNAPSHOTS, NULL, 0);
    return tell_of_blobs(&teller, error) && tell_of_entries(&teller, error) &&
           tell_of_tables(&teller, error);
}
