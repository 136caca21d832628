#include "mount/listing.h"

#include "catalog/db/history.h"
#include "mount/inode.h"

#include <inttypes.h>

/* A cookie is the offset from which a listing resumes. These are the cookies of "." and "..". An
 * entry's cookie is its id, and a commit's is its number plus COOKIE_PARENT. */
enum {
    COOKIE_SELF = 1,
    COOKIE_PARENT = 2
};

typedef struct {
    fuse_req_t request;
    Inode directory;
    bool is_outdated; /* the mount has moved past the commit that is being listed */
    char *buffer;
    size_t size, used;
} Page;

static bool add(Page *page, const char *name, const struct fuse_entry_param *parameters,
                uint64_t cookie)
{
    size_t left = page->size - page->used;
    size_t needed = fuse_add_direntry_plus(page->request, page->buffer + page->used, left, name,
                                           parameters, (off_t)cookie);
    if (needed <= left)
        page->used += needed;
    return needed <= left;
}

/* Lists a directory without attributes, so that the kernel looks it up only if it is used. */
static bool add_name(Page *page, const char *name, uint64_t number, uint64_t cookie)
{
    return add(page, name,
               &(struct fuse_entry_param){.attr = {.st_ino = number, .st_mode = S_IFDIR}}, cookie);
}

static bool add_entry(void *data, const char *name, const Entry *entry)
{
    Page *page = data;
    if (page->directory.snapshot && entry->id == TREE_SNAPSHOTS)
        return true;
    struct fuse_entry_param parameters =
        entry_parameters(fuse_req_userdata(page->request), page->directory.snapshot, entry);
    /* The kernel must not remember a name that may since have come to mean another file. */
    if (page->is_outdated)
        parameters.ino = 0;
    return add(page, name, &parameters, entry->id);
}

static bool add_commits(Page *page, Catalog *catalog, uint64_t cookie, GError **error)
{
    int64_t commit;
    if (!history_oldest(catalog, &commit, error))
        return false;
    for (commit = MAX(commit, (int64_t)cookie - COOKIE_PARENT + 1);
         commit <= catalog_commit(catalog); commit++) {
        g_autofree char *name = g_strdup_printf("%" PRId64, commit);
        if (!add_name(page, name, commit, commit + COOKIE_PARENT))
            break;
    }
    return true;
}

static bool fill(Page *page, Catalog *catalog, uint64_t cookie, GError **error)
{
    uint64_t directory = page->directory.entry;
    if (cookie < COOKIE_PARENT) {
        Entry self;
        if (!tree_get(catalog, directory, &self, error))
            return false;
        unsigned snapshot = page->directory.snapshot;
        fuse_ino_t inode = inode_number(snapshot, directory);
        fuse_ino_t parent = self.parent ? inode_number(snapshot, self.parent) : inode;
        if ((cookie < COOKIE_SELF && !add_name(page, ".", inode, COOKIE_SELF)) ||
            !add_name(page, "..", parent, COOKIE_PARENT))
            return true;
        cookie = COOKIE_PARENT;
    }
    return directory == TREE_SNAPSHOTS
               ? add_commits(page, catalog, cookie, error)
               : tree_list(catalog, directory, cookie, add_entry, page, error);
}

bool listing_fill(fuse_req_t request, fuse_ino_t directory, const struct fuse_file_info *file,
                  uint64_t cookie, char *buffer, size_t *size, GError **error)
{
    Filesystem *fs = fuse_req_userdata(request);
    Page page = {request, .buffer = buffer, .size = *size};
    ListedVersion version = {};
    if (fs->directories)
        version = open_directories_version(fs->directories, file, cookie == 0);
    g_autoptr(PooledCatalog) catalog = inode_open(fs, directory, &page.directory, error);
    if (!catalog)
        return false;
    if (fs->directories && !page.directory.snapshot) {
        page.is_outdated = version.commit != catalog_commit(catalog);
        catalog_pin(catalog, version.commit);
        if (directory == FUSE_ROOT_ID)
            page.directory.entry = version.root;
    }
    if (!fill(&page, catalog, cookie, error))
        return false;
    *size = page.used;
    return true;
}
