/* The root, .rowfs and .rowfs/rows. They hold few entries, so each call reads them all. */
#include "base/units.h"
#include "catalog/tree/names.h"
#include "catalog/tree/tree_kind.h"

#include <string.h>

static NamedEntry directory_entry(uint64_t id, uint64_t parent, const char *name, int64_t mtime)
{
    NamedEntry named = {{.id = id, .parent = parent, .mode = MODE_DIRECTORY, .mtime = mtime}};
    g_strlcpy(named.name, name, sizeof named.name);
    return named;
}

static bool get_fixed(Catalog *catalog, uint64_t id, NamedEntry *found, GError **error)
{
    int64_t time;
    if (!query_one(catalog, "SELECT time FROM rowfs_commits WHERE id = ?1", NULL, &time, error))
        return false;
    if (id == TREE_ROOT)
        *found = directory_entry(id, TREE_ROOT, "", time);
    else if (id == TREE_HIDDEN)
        *found = directory_entry(id, TREE_ROOT, TREE_HIDDEN_NAME, time);
    else if (id == TREE_ROWS)
        *found = directory_entry(id, TREE_HIDDEN, "rows", time);
    else if (id == TREE_SNAPSHOTS)
        *found = directory_entry(id, TREE_HIDDEN, "at", time);
    return true;
}

static bool read_specs(Catalog *catalog, uint64_t directory, GArray *entries, GError **error)
{
    g_auto(Query) query = query_start(
        catalog,
        "SELECT name, tab, top, coalesce((SELECT mtime FROM rowfs_entries WHERE id = s.top),"
        "(SELECT time FROM rowfs_commits WHERE id = s.added)), id FROM rowfs_shapes s WHERE " LIVE,
        NULL);
    while (query_next(&query)) {
        int64_t table = query_int(&query, 1);
        int64_t top = query_int(&query, 2);
        if (!name_is_valid(query_text(&query, 0)) || top < 0 || table < 0 || (!top && !table))
            return fail_damaged(catalog, error, "folder", query_int(&query, 4));
        if (directory == TREE_ROWS && !table)
            continue;
        uint64_t shown = top ? entry_id(top, ROLE_STORED) : entry_id(table, ROLE_TABLE);
        NamedEntry named =
            directory_entry(directory == TREE_ROWS ? entry_id(table, ROLE_ROWS) : shown, directory,
                            query_text(&query, 0), query_int(&query, 3));
        g_array_append_val(entries, named);
    }
    return query_ok(&query, error);
}

static int compare_ids(const void *a, const void *b)
{
    return compare_numbers(((const NamedEntry *)a)->entry.id, ((const NamedEntry *)b)->entry.id);
}

/* The entries that a listing shows, as NamedEntry by rising id. */
static GArray *read_children(Catalog *catalog, uint64_t directory, GError **error)
{
    g_autoptr(GArray) entries = g_array_new(false, true, sizeof(NamedEntry));
    if (directory == TREE_HIDDEN) {
        NamedEntry *fixed = (NamedEntry *)g_array_set_size(entries, 2)->data;
        if (!get_fixed(catalog, TREE_ROWS, &fixed[0], error) ||
            !get_fixed(catalog, TREE_SNAPSHOTS, &fixed[1], error))
            return NULL;
    } else if (directory != TREE_SNAPSHOTS && !read_specs(catalog, directory, entries, error)) {
        return NULL;
    }
    g_array_sort(entries, compare_ids);
    return g_steal_pointer(&entries);
}

/* Finds an entry by `name`, or where that is NULL by `id`. */
static bool find_child(Catalog *catalog, uint64_t directory, const char *name, uint64_t id,
                       NamedEntry *found, GError **error)
{
    g_autoptr(GArray) entries = read_children(catalog, directory, error);
    for (guint i = 0; entries && i < entries->len; i++) {
        const NamedEntry *named = &g_array_index(entries, NamedEntry, i);
        if (name ? strcmp(named->name, name) == 0 : named->entry.id == id)
            *found = *named;
    }
    return entries != NULL;
}

static bool get(Catalog *catalog, uint64_t id, NamedEntry *found, GError **error)
{
    if (entry_number(id) == 0)
        return get_fixed(catalog, id, found, error);
    uint64_t parent = entry_role(id) == ROLE_ROWS ? TREE_ROWS : TREE_ROOT;
    return find_child(catalog, parent, NULL, id, found, error);
}

static bool lookup(Catalog *catalog, uint64_t parent, const char *name, Entry *found,
                   GError **error)
{
    if (parent == TREE_ROOT && strcmp(name, TREE_HIDDEN_NAME) == 0)
        return tree_get(catalog, TREE_HIDDEN, found, error);
    NamedEntry named = {};
    if (!find_child(catalog, parent, name, 0, &named, error))
        return false;
    *found = named.entry;
    return true;
}

static bool list(Catalog *catalog, uint64_t directory, uint64_t after, TreeVisit visit, void *data,
                 GError **error)
{
    g_autoptr(GArray) entries = read_children(catalog, directory, error);
    for (guint i = 0; entries && i < entries->len; i++) {
        const NamedEntry *named = &g_array_index(entries, NamedEntry, i);
        if (named->entry.id > after && !visit(data, named->name, &named->entry))
            break;
    }
    return entries != NULL;
}

static bool list_by_name(Catalog *catalog, uint64_t directory, const char *after, TreeVisit visit,
                         void *data, GError **error)
{
    g_autoptr(GArray) entries = read_children(catalog, directory, error);
    if (entries)
        tree_visit_by_name(entries, after, visit, data);
    return entries != NULL;
}

const TreeKind tree_top = {get, lookup, list, list_by_name};
