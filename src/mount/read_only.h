/* read_only.h - answers EROFS to every request that would change the tree. The kernel does so
 * itself on an `ro` mount, but a mount that another program passes in as /dev/fd/N may lack
 * `ro`. */
#pragma once

#include <fuse_lowlevel.h>

void refuse_changes(struct fuse_lowlevel_ops *operations);
