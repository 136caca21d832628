#include "mount/read_only.h"

#include <errno.h>
#include <glib.h>

static void on_setattr(fuse_req_t request, fuse_ino_t, struct stat *, int, struct fuse_file_info *)
{
    fuse_reply_err(request, EROFS);
}

/* The kernel also sends file creation here, because there is no `create` handler. */
static void on_mknod(fuse_req_t request, fuse_ino_t, const char *, mode_t, dev_t)
{
    fuse_reply_err(request, EROFS);
}

static void on_mkdir(fuse_req_t request, fuse_ino_t, const char *, mode_t)
{
    fuse_reply_err(request, EROFS);
}

static void on_remove(fuse_req_t request, fuse_ino_t, const char *)
{
    fuse_reply_err(request, EROFS);
}

static void on_symlink(fuse_req_t request, const char *, fuse_ino_t, const char *)
{
    fuse_reply_err(request, EROFS);
}

static void on_rename(fuse_req_t request, fuse_ino_t, const char *, fuse_ino_t, const char *,
                      unsigned)
{
    fuse_reply_err(request, EROFS);
}

static void on_link(fuse_req_t request, fuse_ino_t, fuse_ino_t, const char *)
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
