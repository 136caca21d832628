/* Walks a tree depth first, in steps that can be resumed. */
#include "catalog/tree/tree_kind.h"

#include <string.h>

typedef struct {
    Catalog *catalog;
    TreeOrder order;
    size_t limit;
    GArray *files;   /* of Entry */
    NamedEntry stop; /* the subdirectory or last file at which a listing stopped; else all zeros */
} Walk;

static bool collect(void *data, const char *name, const Entry *entry)
{
    Walk *walk = data;
    if (S_ISREG(entry->mode))
        g_array_append_val(walk->files, *entry);
    if (!S_ISDIR(entry->mode) && walk->files->len < walk->limit)
        return true;
    walk->stop.entry = *entry;
    g_strlcpy(walk->stop.name, name, sizeof walk->stop.name);
    return false;
}

/* Collects the files that follow `at` in its directory, up to the next subdirectory. The walk comes
 * back to where it stopped by the id alone, so that must lead to the same place. */
static bool collect_after(Walk *walk, const NamedEntry *at, GError **error)
{
    const NamedEntry *stop = &walk->stop;
    NamedEntry found;
    walk->stop.entry = (Entry){};
    if (!tree_list_after(walk->catalog, at, walk->order, collect, walk, error))
        return false;
    if (!stop->entry.id)
        return true;
    if (!tree_get_named(walk->catalog, stop->entry.id, &found, error))
        return false;
    return (found.entry.parent == stop->entry.parent && strcmp(found.name, stop->name) == 0) ||
           fail_damaged(walk->catalog, error, "entry", entry_number(stop->entry.id));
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

    while (at.entry.parent && walk->files->len < walk->limit) {
        if (!collect_after(walk, &at, error))
            return false;
        uint64_t directory = at.entry.parent;
        if (S_ISDIR(walk->stop.entry.mode))
            at = start_of(walk->stop.entry.id);
        else if (directory == root || directory == TREE_ROOT || walk->files->len == walk->limit)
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

    g_autoptr(GArray) files = g_array_new(false, false, sizeof(Entry));
    Walk walk = {catalog, order, limit, files};
    if (!query_ok(&held, error) || !find_files(&walk, root, *cursor, error))
        return false;
    for (guint i = 0; i < files->len; i++) {
        const Entry *file = &g_array_index(files, Entry, i);
        Blob blob;
        if (!blob_get(catalog, file->blob, &blob, error))
            return false;
        *cursor = blob.entry = file->id;
        g_array_append_val(blobs, blob);
    }
    return true;
}
