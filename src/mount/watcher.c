#include "mount/watcher.h"

#include "base/ticker.h"
#include "base/units.h"
#include "catalog/db/history.h"

#include <errno.h>

#define POLL_INTERVAL (200 * MILLISECOND)

struct Watcher {
    Filesystem *fs;
    struct fuse_session *session;
    const char *only;
    Ticker *ticker;

    pthread_mutex_t poll_mutex; /* guards the next four; outermost */
    GHashTable *directories;    /* the inodes of the directories that the new commit changed */
    Hold *hold;                 /* of the commit before, while the kernel is told of a new one */
    uint64_t old_root;
    bool has_warned;

    pthread_mutex_t mutex; /* guards `unlinked`; innermost */
    GHashTable *unlinked;  /* inode -> Hold: files that were removed but are still open */
};

static fuse_ino_t inode_of(const Watcher *watcher, uint64_t entry)
{
    return entry == watcher->old_root || entry == watcher->fs->root ? FUSE_ROOT_ID : entry;
}

void watcher_forget(Watcher *watcher, fuse_ino_t inode)
{
    g_autoptr(Lock) held = lock(&watcher->mutex);
    g_hash_table_remove(watcher->unlinked, GSIZE_TO_POINTER(inode));
}

static void invalidate_entry(void *data, uint64_t directory, const char *name, uint64_t old_entry)
{
    Watcher *watcher = data;
    fuse_ino_t parent = inode_of(watcher, directory);
    if (directory == TREE_ROOT && watcher->only)
        return;
    g_hash_table_add(watcher->directories, GSIZE_TO_POINTER(parent));
    if (!name)
        return;

    /* The kernel keeps an inode with no name only while it is open. So the old commit is held for
     * the file's sake, unless invalidating shows that the kernel has dropped the inode. */
    lock(&watcher->mutex);
    if (!g_hash_table_contains(watcher->unlinked, GSIZE_TO_POINTER(old_entry)))
        g_hash_table_insert(watcher->unlinked, GSIZE_TO_POINTER(old_entry),
                            hold_ref(watcher->hold));
    unlock(&watcher->mutex);
    fuse_lowlevel_notify_inval_entry(watcher->session, parent, name, strlen(name));
    if (fuse_lowlevel_notify_inval_inode(watcher->session, old_entry, -1, 0) == -ENOENT)
        watcher_forget(watcher, old_entry);
}

/* Updates the entry at the mount point, which changes if its table or its names are made anew. */
static bool follow_root(Watcher *watcher, Catalog *catalog, GError **error)
{
    Entry root = {};
    watcher->old_root = watcher->fs->root;
    if (watcher->only && !tree_lookup(catalog, TREE_ROOT, watcher->only, &root, error))
        return false;
    if (root.id)
        watcher->fs->root = root.id;
    if (watcher->fs->root != watcher->old_root)
        g_hash_table_add(watcher->directories, GSIZE_TO_POINTER(FUSE_ROOT_ID));
    return true;
}

static bool catch_up(Watcher *watcher, GError **error)
{
    Filesystem *fs = watcher->fs;
    int64_t newest;
    g_autoptr(PooledCatalog) catalog = catalog_pool_take(fs->catalogs, error);
    if (!catalog || !history_find(catalog, NULL, &newest, error))
        return false;
    int64_t before = catalog_commit(catalog);
    if (newest == before)
        return true;

    g_autoptr(Hold) hold = watcher->hold = hold_new(catalog_path(catalog), before);
    if (!catalog_pool_advance(fs->catalogs, error))
        return false;
    newest = catalog_pool_commit(fs->catalogs);
    catalog_pin(catalog, newest);
    bool followed =
        follow_root(watcher, catalog, error) && blob_reader_update(fs->blobs, catalog, error);
    catalog_pin(catalog, before);
    followed = followed && tree_changes(catalog, newest, invalidate_entry, watcher, error);
    open_directories_advance(fs->directories, (ListedVersion){newest, fs->root},
                             watcher->directories, hold);
    g_hash_table_remove_all(watcher->directories);
    return followed;
}

void watcher_poll(Watcher *watcher)
{
    g_autoptr(Lock) held = lock(&watcher->poll_mutex);
    g_autoptr(GError) error = NULL;
    if (!catch_up(watcher, &error) && !watcher->has_warned) {
        g_prefix_error(&error, "cannot follow the catalog: ");
        filesystem_record_failure(watcher->fs, error);
    }
    watcher->has_warned = error != NULL;
}

static void on_tick(void *watcher)
{
    watcher_poll(watcher);
}

Watcher *watcher_start(Filesystem *fs, struct fuse_session *session, const char *only)
{
    Watcher *watcher = g_new(Watcher, 1);
    *watcher = (Watcher){
        .fs = fs,
        .session = session,
        .only = only,
        .poll_mutex = PTHREAD_MUTEX_INITIALIZER,
        .directories = g_hash_table_new(NULL, NULL),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .unlinked = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)hold_unref),
    };
    watcher->ticker = ticker_start("watcher", POLL_INTERVAL, on_tick, watcher);
    return watcher;
}

void watcher_stop(Watcher *watcher)
{
    ticker_stop(watcher->ticker);
}

void watcher_free(Watcher *watcher)
{
    g_hash_table_unref(watcher->directories);
    g_hash_table_unref(watcher->unlinked);
    g_free(watcher);
}
