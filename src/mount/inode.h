/* inode.h - maps the kernel's inodes to the catalog's entries. An inode's number is its entry's id.
 * Below `.rowfs/at`, its top bits also hold the number of the snapshot. */
#pragma once

#include "base/units.h"
#include "mount/filesystem.h"

#define PREFERRED_READ (128 * KIB)

typedef struct {
    uint64_t entry;
    unsigned snapshot; /* 0: the mount's own commit */
} Inode;

/* Decodes an inode's number into `node`, and returns a connection that sees its commit. */
PooledCatalog *inode_open(Filesystem *fs, fuse_ino_t inode, Inode *node, GError **error);

/* Returns 0 for the entry 0, and for an id so large that the snapshot's number does not fit. */
fuse_ino_t inode_number(unsigned snapshot, uint64_t entry);

/* The reply to a lookup. For an entry with the id 0, it says that there is no such name. */
struct fuse_entry_param entry_parameters(const Filesystem *fs, unsigned snapshot,
                                         const Entry *entry);
