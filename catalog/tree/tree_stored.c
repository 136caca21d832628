/* Trees whose entries are records: named files, templates and folders. */
#include "catalog/tree/names.h"
#include "catalog/tree/tree_kind.h"

#define SELECT_ENTRY "SELECT id, parent, name, mode, size, mtime, blob FROM rowfs_entries "

/* A catalog may come from anyone, and its names end up in paths that others write to. */
static bool read_entry(const Query *query, Entry *entry, GError **error)
{
    int64_t number = query_int(query, 0);
    int64_t parent = query_int(query, 1);
    mode_t mode = (mode_t)query_int(query, 3);
    int64_t size = query_int(query, 4);
    if (parent < 0 || parent >= number || number > INT64_MAX / ROLE_COUNT || size < 0 ||
        !(S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode)) || !name_is_valid(query_text(query, 2)))
        return fail_damaged(query->catalog, error, "entry", number);

    *entry = (Entry){
        .id = entry_id(number, ROLE_STORED),
        .parent = parent ? entry_id(parent, ROLE_STORED) : TREE_ROOT,
        .mode = mode_made_safe(mode),
        .size = (uint64_t)size,
        .mtime = query_int(query, 5),
        .blob = query_int(query, 6),
    };
    return true;
}

static bool get(Catalog *catalog, uint64_t id, NamedEntry *found, GError **error)
{
    g_auto(Query) query = query_start(catalog, SELECT_ENTRY "WHERE id = ?2 AND added <= ?1",
                                      ARGS(arg_int(entry_number(id))));
    if (!query_next(&query))
        return query_ok(&query, error);
    if (!read_entry(&query, &found->entry, error))
        return false;
    g_strlcpy(found->name, query_text(&query, 2), sizeof found->name);
    return true;
}

static bool lookup(Catalog *catalog, uint64_t parent, const char *name, Entry *found,
                   GError **error)
{
    g_auto(Query) query = query_start(
        catalog, SELECT_ENTRY "WHERE parent = ?2 AND name = ?3 AND " LIVE " ORDER BY id DESC",
        ARGS(arg_int(entry_number(parent)), arg_text(name)));
    return query_next(&query) ? read_entry(&query, found, error) : query_ok(&query, error);
}

static bool visit_all(Query *query, TreeVisit visit, void *data, GError **error)
{
    while (query_next(query)) {
        Entry entry;
        if (!read_entry(query, &entry, error))
            return false;
        if (!visit(data, query_text(query, 2), &entry))
            break;
    }
    return query_ok(query, error);
}

static bool list(Catalog *catalog, uint64_t directory, uint64_t after, TreeVisit visit, void *data,
                 GError **error)
{
    g_auto(Query) query =
        query_start(catalog, SELECT_ENTRY "WHERE parent = ?2 AND id > ?3 AND " LIVE " ORDER BY id",
                    ARGS(arg_int(entry_number(directory)), arg_int(entry_number(after))));
    return visit_all(&query, visit, data, error);
}

static bool list_by_name(Catalog *catalog, uint64_t directory, const char *after, TreeVisit visit,
                         void *data, GError **error)
{
    g_auto(Query) query = query_start(
        catalog, SELECT_ENTRY "WHERE parent = ?2 AND name > ?3 AND " LIVE " ORDER BY name",
        ARGS(arg_int(entry_number(directory)), arg_text(after)));
    return visit_all(&query, visit, data, error);
}

const TreeKind tree_stored = {get, lookup, list, list_by_name};
