/* inode.h - between the kernel's inodes and the catalog's entries. An inode's number is its entry's
 * id; below `.rowfs/at`, with the number of the snapshot in its top bits. */
#pragma once

#include "base/units.h"
#include "mount/filesystem.h"

#define PREFERRED_READ (128 * KIB)

typedef struct {
    uint64_t entry;
    unsigned snapshot; /* 0: the mount's own commit */
} Inode;

/* Finds an inode, and gives a connection that sees its commit. */
PooledCatalog *inode_open(Filesystem *fs, fuse_ino_t inode, Inode *node, GError **error);

/* 0 for the entry 0, and for one whose id leaves no room for a snapshot's number. */
fuse_ino_t inode_number(unsigned snapshot, uint64_t entry);

/* An entry with the id 0 gives the answer that there is no such name. */
struct fuse_entry_param entry_parameters(const Filesystem *fs, unsigned snapshot,
                                         const Entry *entry);
