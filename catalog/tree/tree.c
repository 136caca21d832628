/* Passes each call to the kind of tree that has the entry, and resolves paths. */
#include "catalog/tree/tree_kind.h"

#include <inttypes.h>
#include <string.h>

#define MAX_LINKS 40

/* The kind that keeps what is in a directory. NULL for an id that can be none. */
static const TreeKind *kind_within(uint64_t directory)
{
    Role role = entry_role(directory);
    if (entry_number(directory) == 0)
        return &tree_top;
    if (role == ROLE_STORED)
        return &tree_stored;
    return role == ROLE_TABLE || role == ROLE_ROWS ? &tree_numbered : NULL;
}

bool tree_get_named(Catalog *catalog, uint64_t id, NamedEntry *found, GError **error)
{
    Role role = entry_role(id);
    bool near_root = entry_number(id) == 0 || role == ROLE_TABLE || role == ROLE_ROWS;
    const TreeKind *kind = role == ROLE_STORED ? &tree_stored : &tree_numbered;
    found->entry = (Entry){};
    return (near_root ? &tree_top : kind)->get(catalog, id, found, error);
}

bool tree_get(Catalog *catalog, uint64_t id, Entry *entry, GError **error)
{
    NamedEntry found;
    if (!tree_get_named(catalog, id, &found, error))
        return false;
    *entry = found.entry;
    return true;
}

bool tree_lookup(Catalog *catalog, uint64_t parent, const char *name, Entry *entry, GError **error)
{
    const TreeKind *kind = kind_within(parent);
    Entry found = {};
    if (kind && !kind->lookup(catalog, parent, name, &found, error))
        return false;
    *entry = found;
    return true;
}

/* Callers resume from the last entry that they saw. In a damaged catalog, an entry that is out of
 * order could therefore make them loop for ever. */
typedef struct {
    const NamedEntry *after;
    TreeOrder order;
    TreeVisit visit;
    void *data;
    uint64_t misplaced;
} Lister;

static bool visit_if_in_place(void *data, const char *name, const Entry *entry)
{
    Lister *lister = data;
    const NamedEntry *after = lister->after;
    bool follows =
        lister->order == TREE_BY_ID ? entry->id > after->entry.id : strcmp(name, after->name) > 0;
    if (follows && entry->parent == after->entry.parent)
        return lister->visit(lister->data, name, entry);
    lister->misplaced = entry->id;
    return false;
}

bool tree_list_after(Catalog *catalog, const NamedEntry *after, TreeOrder order, TreeVisit visit,
                     void *data, GError **error)
{
    uint64_t directory = after->entry.parent;
    const TreeKind *kind = kind_within(directory);
    if (!kind)
        return true;
    Lister lister = {after, order, visit, data};
    bool listed = order == TREE_BY_ID ? kind->list(catalog, directory, after->entry.id,
                                                   visit_if_in_place, &lister, error)
                                      : kind->list_by_name(catalog, directory, after->name,
                                                           visit_if_in_place, &lister, error);
    return listed && (!lister.misplaced ||
                      fail_damaged(catalog, error, "entry", entry_number(lister.misplaced)));
}

bool tree_list(Catalog *catalog, uint64_t directory, uint64_t after, TreeVisit visit, void *data,
               GError **error)
{
    return tree_list_after(catalog, &(NamedEntry){{.id = after, .parent = directory}}, TREE_BY_ID,
                           visit, data, error);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const NamedEntry *)a)->name, ((const NamedEntry *)b)->name);
}

bool tree_visit_by_name(GArray *entries, const char *after, TreeVisit visit, void *data)
{
    g_array_sort(entries, compare_names);
    for (guint i = 0; i < entries->len; i++) {
        const NamedEntry *named = &g_array_index(entries, NamedEntry, i);
        if (strcmp(named->name, after) > 0 && !visit(data, named->name, &named->entry))
            return false;
    }
    return true;
}

static bool fail_not_a(Catalog *catalog, uint64_t id, const char *what, GError **error)
{
    return fail(error, ERROR_NOT_FOUND, "%s: entry %" PRIu64 " is not a %s", catalog_path(catalog),
                id, what);
}

static bool get_blob(Catalog *catalog, uint64_t id, Blob *blob, GError **error)
{
    if (!kind_within(id))
        return blob_get(catalog, entry_number(id), blob, error);
    if (entry_role(id) != ROLE_STORED)
        return fail_not_a(catalog, id, "file", error);

    g_auto(Query) query = query_start(catalog,
                                      "SELECT " BLOB_FIELDS ", size FROM rowfs_entries e "
                                      "JOIN rowfs_blobs b ON b.id = blob WHERE e.id = ?2",
                                      ARGS(arg_int(entry_number(id))));
    if (!query_next(&query))
        return query_ok(&query, error) && fail_not_a(catalog, id, "file", error);
    if (query_int(&query, BLOB_FIELD_COUNT) != query_int(&query, 2))
        return fail_damaged(catalog, error, "entry", entry_number(id));
    return blob_from_query(&query, blob, error);
}

bool tree_blob(Catalog *catalog, uint64_t id, Blob *blob, GError **error)
{
    if (!get_blob(catalog, id, blob, error))
        return false;
    blob->entry = id;
    return true;
}

char *tree_path(Catalog *catalog, uint64_t root, uint64_t id)
{
    g_autoptr(GString) path = g_string_new(NULL);
    for (NamedEntry at; id != root; id = at.entry.parent) {
        if (id == TREE_ROOT || path->len > PATH_MAX || !tree_get_named(catalog, id, &at, NULL) ||
            !at.entry.id)
            return NULL;
        g_string_prepend(g_string_prepend(path, path->len > 0 ? "/" : ""), at.name);
    }
    return g_strdup(path->len > 0 ? path->str : ".");
}

char *tree_readlink(Catalog *catalog, uint64_t id, GError **error)
{
    g_auto(Query) query =
        query_start(catalog, "SELECT link FROM rowfs_entries WHERE id = ?2 AND link IS NOT NULL",
                    ARGS(arg_int(entry_role(id) == ROLE_STORED ? entry_number(id) : 0)));
    if (query_next(&query))
        return query_string(&query, 0);
    if (query_ok(&query, error))
        fail_not_a(catalog, id, "symbolic link", error);
    return NULL;
}

/* One path being resolved. */
typedef struct {
    Catalog *catalog;
    uint64_t root;
    const char *path;
    unsigned links;
} Resolver;

static bool fail_path(const Resolver *resolver, const char *cause, GError **error)
{
    return fail(error, ERROR_NOT_FOUND, "%s: %s", resolver->path, cause);
}

static bool follow(Resolver *resolver, const char *path, Entry *at, GError **error);

static bool follow_link(Resolver *resolver, uint64_t link, Entry *at, GError **error)
{
    if (++resolver->links > MAX_LINKS)
        return fail_path(resolver, "too many levels of symbolic links", error);
    g_autofree char *target = tree_readlink(resolver->catalog, link, error);
    if (!target)
        return false;
    if (target[0] == '/')
        return fail_path(resolver, "a symbolic link leads out of the catalog", error);
    return follow(resolver, target, at, error);
}

/* A catalog's only table also serves as its root, as it does when a source is mounted directly. */
static bool borrow_hidden(const Resolver *resolver, Entry *hidden, GError **error)
{
    int64_t tops;
    return query_one(resolver->catalog, "SELECT count(*) FROM rowfs_shapes WHERE " LIVE, NULL,
                     &tops, error) &&
           (tops != 1 ||
            tree_lookup(resolver->catalog, TREE_ROOT, TREE_HIDDEN_NAME, hidden, error));
}

static bool step(Resolver *resolver, const char *name, Entry *at, GError **error)
{
    if (!S_ISDIR(at->mode))
        return fail_path(resolver, "not a directory", error);
    if (!name[0] || strcmp(name, ".") == 0)
        return true;
    if (strcmp(name, "..") == 0)
        return at->id == resolver->root ? fail_path(resolver, "leads out of the catalog", error)
                                        : tree_get(resolver->catalog, at->parent, at, error);
    Entry next;
    bool may_be_hidden =
        at->id == resolver->root && at->parent == TREE_ROOT && strcmp(name, TREE_HIDDEN_NAME) == 0;
    if (!tree_lookup(resolver->catalog, at->id, name, &next, error) ||
        (!next.id && may_be_hidden && !borrow_hidden(resolver, &next, error)))
        return false;
    if (!next.id)
        return fail_path(resolver, "no such file or directory", error);
    if (S_ISLNK(next.mode))
        return follow_link(resolver, next.id, at, error);
    *at = next;
    return true;
}

static bool follow(Resolver *resolver, const char *path, Entry *at, GError **error)
{
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    for (char **name = names; *name; name++)
        if (!step(resolver, *name, at, error))
            return false;
    return true;
}

bool tree_resolve(Catalog *catalog, uint64_t root, const char *path, Entry *entry, GError **error)
{
    Resolver resolver = {catalog, root, path, 0};
    Entry at;
    if (!tree_get(catalog, root, &at, error) || !follow(&resolver, path, &at, error))
        return false;
    *entry = at;
    return true;
}
