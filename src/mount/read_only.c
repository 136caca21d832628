#include "mount/read_only.h"

#include <errno.h>
#include <glib.h>

static void on_setattr(fuse_req_t request, fuse_ino_t inode G_GNUC_UNUSED,
                       struct stat *status G_GNUC_UNUSED, int fields G_GNUC_UNUSED,
                       struct fuse_file_info *file G_GNUC_UNUSED)
{
    fuse_reply_err(request, EROFS);
}

/* With no handler to create a file, the kernel asks this one. */
static void on_mknod(fuse_req_t request, fuse_ino_t parent G_GNUC_UNUSED,
                     const char *name G_GNUC_UNUSED, mode_t mode G_GNUC_UNUSED,
                     dev_t device G_GNUC_UNUSED)
{
    fuse_reply_err(request, EROFS);
}

static void on_mkdir(fuse_req_t request, fuse_ino_t parent G_GNUC_UNUSED,
                     const char *name G_GNUC_UNUSED, mode_t mode G_GNUC_UNUSED)
{
    fuse_reply_err(request, EROFS);
}

static void on_remove(fuse_req_t request, fuse_ino_t parent G_GNUC_UNUSED,
                      const char *name G_GNUC_UNUSED)
{
    fuse_reply_err(request, EROFS);
}

static void on_symlink(fuse_req_t request, const char *target G_GNUC_UNUSED,
                       fuse_ino_t parent G_GNUC_UNUSED, const char *name G_GNUC_UNUSED)
{
    fuse_reply_err(request, EROFS);
}

static void on_rename(fuse_req_t request, fuse_ino_t parent G_GNUC_UNUSED,
                      const char *name G_GNUC_UNUSED, fuse_ino_t new_parent G_GNUC_UNUSED,
                      const char *new_name G_GNUC_UNUSED, unsigned flags G_GNUC_UNUSED)
{
    fuse_reply_err(request, EROFS);
}

static void on_link(fuse_req_t request, fuse_ino_t inode G_GNUC_UNUSED,
                    fuse_ino_t parent G_GNUC_UNUSED, const char *name G_GNUC_UNUSED)
{
    fuse_reply_err(request, EROFS);
}

void refuse_changes(struct fuse_lowlevel_ops *operations)
{
    operations->setattr = on_setattr;
    operations->mknod = on_mknod;
    operations->mkdir = on_mkdir;
    operations->unlink = on_remove;
    operations->rmdir = on_remove;
    operations->symlink = on_symlink;
    operations->rename = on_rename;
    operations->link = on_link;
}
