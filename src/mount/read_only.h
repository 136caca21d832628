/* read_only.h - EROFS for all that would change the tree. The kernel says so by itself on a mount
 * that is `ro`, but one that another program made and handed over as /dev/fd/N need not be. */
#pragma once

#include <fuse_lowlevel.h>

void refuse_changes(struct fuse_lowlevel_ops *operations);
