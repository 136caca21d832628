#include "mount/inode.h"

#include "base/io.h"

/* An inode's bytes never change, and the watcher invalidates names that do, so the kernel may cache
 * both for ever. It caches a missing name only briefly, so that a new file needs no
 * invalidation. */
#define FOREVER (365.0 * 24 * 3600)
#define MISSING_FOR 0.25

#define IN_SNAPSHOT ((uint64_t)1 << 63)
#define ENTRY_BITS 53
#define ENTRY_MASK (((uint64_t)1 << ENTRY_BITS) - 1)

PooledCatalog *inode_open(Filesystem *fs, fuse_ino_t inode, Inode *node, GError **error)
{
    if (inode & IN_SNAPSHOT)
        *node = (Inode){inode & ENTRY_MASK, inode >> ENTRY_BITS & MAX_SNAPSHOTS};
    else
        *node = (Inode){inode == FUSE_ROOT_ID ? fs->root : inode};

    /* A connection that is taken briefly reuses a recent read transaction, which may predate a
     * snapshot's commit. So a snapshot gets a fresh one. */
    if (!node->snapshot)
        return catalog_pool_take_briefly(fs->catalogs, error);
    Catalog *catalog = catalog_pool_take(fs->catalogs, error);
    if (catalog)
        catalog_pin(catalog, snapshots_commit(fs->snapshots, node->snapshot));
    return catalog;
}

fuse_ino_t inode_number(unsigned snapshot, uint64_t entry)
{
    if (!snapshot || !entry)
        return entry;
    return entry <= ENTRY_MASK ? IN_SNAPSHOT | (uint64_t)snapshot << ENTRY_BITS | entry : 0;
}

/* The mode as the `umask` option shows it. No file becomes executable that was not. */
static mode_t shown_mode(const Permissions *permissions, mode_t mode)
{
    if (!permissions->has_umask || S_ISLNK(mode))
        return mode;
    return (mode & S_IFMT) | ((mode & S_IXUSR ? ACCESSPERMS : DEFFILEMODE) & ~permissions->umask);
}

struct fuse_entry_param entry_parameters(const Filesystem *fs, unsigned snapshot,
                                         const Entry *entry)
{
    fuse_ino_t inode = inode_number(snapshot, entry->id);
    struct timespec time = timespec_from_nanos(entry->mtime);
    struct stat status = {
        .st_ino = inode,
        .st_mode = shown_mode(&fs->permissions, entry->mode),
        .st_nlink = 1,
        .st_uid = fs->permissions.uid,
        .st_gid = fs->permissions.gid,
        .st_size = (off_t)entry->size,
        .st_blksize = PREFERRED_READ,
        .st_blocks = (blkcnt_t)((entry->size + S_BLKSIZE - 1) / S_BLKSIZE),
        .st_atim = time,
        .st_mtim = time,
        .st_ctim = time,
    };
    return (struct fuse_entry_param){
        .ino = inode,
        .attr = status,
        .attr_timeout = FOREVER,
        .entry_timeout = inode ? FOREVER : MISSING_FOR,
    };
}
