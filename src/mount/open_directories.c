#include "mount/open_directories.h"

#include "base/lock.h"

typedef struct {
    GList link;
    fuse_ino_t inode;
    ListedVersion version;
    Hold *hold;    /* of that version, once the directory has changed; else NULL */
    bool is_stale; /* the directory has changed since it was opened */
} OpenDirectory;

struct OpenDirectories {
    struct fuse_session *session;

    pthread_mutex_t mutex; /* guards the rest, and each OpenDirectory; innermost */
    ListedVersion newest;
    GQueue current, stale; /* of OpenDirectory */
};

OpenDirectories *open_directories_new(struct fuse_session *session, ListedVersion version)
{
    OpenDirectories *directories = g_new(OpenDirectories, 1);
    *directories = (OpenDirectories){session, PTHREAD_MUTEX_INITIALIZER, version};
    return directories;
}

static void close_directory(OpenDirectories *directories, OpenDirectory *directory)
{
    g_queue_unlink(directory->is_stale ? &directories->stale : &directories->current,
                   &directory->link);
    g_clear_pointer(&directory->hold, hold_unref);
    g_free(directory);
}

void open_directories_free(OpenDirectories *directories)
{
    while (directories->current.head)
        close_directory(directories, directories->current.head->data);
    while (directories->stale.head)
        close_directory(directories, directories->stale.head->data);
    g_free(directories);
}

static void drop_cached_listing(OpenDirectories *directories, fuse_ino_t inode)
{
    fuse_lowlevel_notify_inval_inode(directories->session, inode, 0, 0);
}

static bool has_stale_reader(const OpenDirectories *directories, fuse_ino_t inode)
{
    for (const GList *link = directories->stale.head; link; link = link->next)
        if (((const OpenDirectory *)link->data)->inode == inode)
            return true;
    return false;
}

void open_directories_add(OpenDirectories *directories, fuse_ino_t inode,
                          struct fuse_file_info *file)
{
    OpenDirectory *directory = g_new(OpenDirectory, 1);
    g_autoptr(Lock) held = lock(&directories->mutex);
    *directory = (OpenDirectory){{.data = directory}, inode, directories->newest};
    g_queue_push_tail_link(&directories->current, &directory->link);
    file->fh = (uintptr_t)directory;
    /* The kernel must not cache this listing while a reader of an older one could continue in
     * it. */
    file->cache_readdir = !has_stale_reader(directories, inode);
}

void open_directories_remove(OpenDirectories *directories, const struct fuse_file_info *file)
{
    OpenDirectory *directory = (OpenDirectory *)(uintptr_t)file->fh;
    g_autoptr(Lock) held = lock(&directories->mutex);
    if (directory->is_stale)
        drop_cached_listing(directories, directory->inode);
    close_directory(directories, directory);
}

ListedVersion open_directories_version(OpenDirectories *directories,
                                       const struct fuse_file_info *file, bool starts)
{
    OpenDirectory *directory = (OpenDirectory *)(uintptr_t)file->fh;
    g_autoptr(Lock) held = lock(&directories->mutex);
    if (starts)
        g_clear_pointer(&directory->hold, hold_unref);
    if (!directory->hold)
        directory->version = directories->newest;
    return directory->version;
}

void open_directories_advance(OpenDirectories *directories, ListedVersion version,
                              GHashTable *changed, Hold *hold)
{
    g_autoptr(Lock) held = lock(&directories->mutex);
    for (GList *link = directories->current.head, *next; link; link = next) {
        next = link->next;
        OpenDirectory *directory = link->data;
        directory->is_stale = g_hash_table_contains(changed, GSIZE_TO_POINTER(directory->inode));
        if (directory->is_stale) {
            g_queue_unlink(&directories->current, link);
            g_queue_push_tail_link(&directories->stale, link);
        }
    }
    for (GList *link = directories->stale.head; link; link = link->next) {
        OpenDirectory *directory = link->data;
        if (!directory->hold) { /* otherwise it is pinned to an older version already */
            directory->version = directories->newest;
            directory->hold = hold_ref(hold);
        }
    }

    GHashTableIter each;
    void *inode;
    for (g_hash_table_iter_init(&each, changed); g_hash_table_iter_next(&each, &inode, NULL);)
        drop_cached_listing(directories, GPOINTER_TO_SIZE(inode));
    directories->newest = version;
}
