#include "catalog/tree_kind.h"

typedef struct {
    Catalog *catalog;
    TreeOrder order;
    size_t limit;
    GArray *blob_ids;
    uint64_t last_file;
    uint64_t subdirectory; /* the one at which a listing stopped, or 0 */
} Walk;

static bool collect(void *data, const char *name G_GNUC_UNUSED, const Entry *entry)
{
    Walk *walk = data;
    if (S_ISDIR(entry->mode)) {
        walk->subdirectory = entry->id;
        return false;
    }
    if (S_ISREG(entry->mode)) {
        g_array_append_val(walk->blob_ids, entry->blob);
        walk->last_file = entry->id;
    }
    return walk->blob_ids->len < walk->limit;
}

/* Collects the files that follow `at` in its directory, up to the next subdirectory. */
static bool collect_after(Walk *walk, const NamedEntry *at, GError **error)
{
    uint64_t directory = at->entry.parent;
    const TreeKind *kind = tree_kind_within(directory);
    walk->subdirectory = 0;
    if (!kind)
        return true;
    return walk->order == TREE_BY_ID
               ? kind->list(walk->catalog, directory, at->entry.id, collect, walk, error)
               : kind->list_by_name(walk->catalog, directory, at->name, collect, walk, error);
}

static NamedEntry start_of(uint64_t directory)
{
    return (NamedEntry){.entry.parent = directory};
}

static bool find_files(Walk *walk, uint64_t root, uint64_t cursor, GError **error)
{
    NamedEntry at = start_of(root);
    if (cursor != root && !tree_get_named(walk->catalog, cursor, &at, error))
        return false;

    while (at.entry.parent && walk->blob_ids->len < walk->limit) {
        if (!collect_after(walk, &at, error))
            return false;
        uint64_t directory = at.entry.parent;
        if (walk->subdirectory)
            at = start_of(walk->subdirectory);
        else if (directory == root || directory == TREE_ROOT || walk->blob_ids->len == walk->limit)
            break;
        else if (!tree_get_named(walk->catalog, directory, &at, error))
            return false;
        if (root == TREE_SAME_TOP && entry_number(at.entry.parent) == 0)
            break;
    }
    return true;
}

bool tree_walk(Catalog *catalog, uint64_t root, TreeOrder order, uint64_t *cursor, size_t limit,
               GArray *blobs, GError **error)
{
    /* While this stays open, the other queries need no locks of their own. */
    g_auto(Query) held = query_start(catalog, "SELECT id FROM rowfs_commits", NULL);
    query_next(&held);

    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(int64_t));
    Walk walk = {catalog, order, limit, ids, *cursor, 0};
    if (!query_ok(&held, error) || !find_files(&walk, root, *cursor, error))
        return false;
    for (guint i = 0; i < ids->len; i++) {
        Blob blob;
        if (!blob_get(catalog, g_array_index(ids, int64_t, i), &blob, error))
            return false;
        g_array_append_val(blobs, blob);
    }
    *cursor = walk.last_file;
    return true;
}
