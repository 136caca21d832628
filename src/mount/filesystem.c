#include "mount/filesystem.h"

#include "base/error.h"
#include "catalog/db/table.h"
#include "catalog/tree/tree.h"
#include "mount/control_server.h"
#include "mount/inode.h"
#include "mount/listing.h"
#include "mount/primer.h"
#include "mount/refresher.h"
#include "mount/watcher.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>

#define MAX_BACKGROUND 256

void filesystem_record_failure(Filesystem *fs, const GError *error)
{
    fs->failures++;
    g_warning("%s", error->message);
    g_autoptr(Lock) held = lock(&fs->mutex);
    g_free(fs->last_error);
    fs->last_error = g_strdup(error->message);
}

static void reply_failure(fuse_req_t request, const GError *error)
{
    filesystem_record_failure(fuse_req_userdata(request), error);
    fuse_reply_err(request, EIO);
}

static void on_init(void *data, struct fuse_conn_info *connection)
{
    Filesystem *fs = data;
    fs->no_open_caps =
        connection->capable & (FUSE_CAP_NO_OPEN_SUPPORT | FUSE_CAP_NO_OPENDIR_SUPPORT);
    /* The kernel must send each open if some are to be refused: those of other users, or those for
     * writing on a mount that may lack `ro`, where mmap() could change what all readers see. */
    if (fs->permissions.allows_root || fs->handed_over)
        fs->no_open_caps = 0;
    /* Another program's mount may lack default_permissions, which asking for ACLs turns on. */
    if (fs->handed_over)
        connection->want |= connection->capable & FUSE_CAP_POSIX_ACL;
    connection->want &=
        ~(FUSE_CAP_READDIRPLUS_AUTO | FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_ATOMIC_O_TRUNC);
    connection->want |= connection->capable & FUSE_CAP_CACHE_SYMLINKS;
    connection->max_background = MAX_BACKGROUND;
    connection->congestion_threshold = MAX_BACKGROUND;
}

static bool look_up(Filesystem *fs, fuse_ino_t parent, const char *name, Inode *node, Entry *entry,
                    GError **error)
{
    g_autoptr(PooledCatalog) catalog = inode_open(fs, parent, node, error);
    if (!catalog)
        return false;
    if (node->entry == TREE_SNAPSHOTS)
        return snapshots_look_up(fs->snapshots, catalog, name, &node->snapshot, entry, error);
    if (node->snapshot && node->entry == TREE_HIDDEN && !g_str_equal(name, "rows")) {
        *entry = (Entry){};
        return true;
    }
    bool may_be_hidden =
        parent == FUSE_ROOT_ID && fs->shows_hidden && g_str_equal(name, TREE_HIDDEN_NAME);
    return tree_lookup(catalog, node->entry, name, entry, error) &&
           (entry->id || !may_be_hidden || tree_lookup(catalog, TREE_ROOT, name, entry, error));
}

static void on_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    Filesystem *fs = fuse_req_userdata(request);
    Inode node;
    Entry entry;
    g_autoptr(GError) error = NULL;
    if (strlen(name) > NAME_MAX) {
        fuse_reply_err(request, ENAMETOOLONG);
    } else if (look_up(fs, parent, name, &node, &entry, &error)) {
        struct fuse_entry_param parameters = entry_parameters(fs, node.snapshot, &entry);
        fuse_reply_entry(request, &parameters);
        if (S_ISREG(entry.mode) && !node.snapshot)
            primer_notice_lookup(fs->primer, node.entry);
    } else {
        reply_failure(request, error);
    }
}

/* The lookup count is ignored: entries never time out, so an inode's first FORGET is its last. */
static void on_forget(fuse_req_t request, fuse_ino_t inode, uint64_t)
{
    Filesystem *fs = fuse_req_userdata(request);
    if (fs->watcher)
        watcher_forget(fs->watcher, inode);
    fuse_reply_none(request);
}

static void on_getattr(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *)
{
    Filesystem *fs = fuse_req_userdata(request);
    Inode node;
    Entry entry;
    g_autoptr(GError) error = NULL;
    g_autoptr(PooledCatalog) catalog = inode_open(fs, inode, &node, &error);
    if (!catalog || !tree_get(catalog, node.entry, &entry, &error)) {
        reply_failure(request, error);
        return;
    }
    /* The mount point stays, empty, if the table that it shows is dropped. */
    if (!entry.id && inode == FUSE_ROOT_ID)
        entry = (Entry){.id = node.entry, .mode = S_IFDIR | 0755};
    struct fuse_entry_param parameters = entry_parameters(fs, node.snapshot, &entry);
    if (entry.id)
        fuse_reply_attr(request, &parameters.attr, parameters.attr_timeout);
    else
        fuse_reply_err(request, ESTALE);
}

static void on_readlink(fuse_req_t request, fuse_ino_t inode)
{
    Inode node;
    g_autoptr(GError) error = NULL;
    g_autoptr(PooledCatalog) catalog = inode_open(fuse_req_userdata(request), inode, &node, &error);
    g_autofree char *target = catalog ? tree_readlink(catalog, node.entry, &error) : NULL;
    if (target)
        fuse_reply_readlink(request, target);
    else
        reply_failure(request, error);
}

/* A kernel with this capability stops sending opens after one ENOSYS, and keeps its cached data. An
 * older kernel must be told at each open to keep it. */
static void answer_open(fuse_req_t request, struct fuse_file_info *file, unsigned capability)
{
    const Filesystem *fs = fuse_req_userdata(request);
    file->keep_cache = true;
    if (fs->no_open_caps & capability)
        fuse_reply_err(request, ENOSYS);
    else if ((file->flags & O_ACCMODE) != O_RDONLY)
        fuse_reply_err(request, EROFS);
    else
        fuse_reply_open(request, file);
}

static void on_open(fuse_req_t request, fuse_ino_t, struct fuse_file_info *file)
{
    answer_open(request, file, FUSE_CAP_NO_OPEN_SUPPORT);
}

static void on_opendir(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *file)
{
    Filesystem *fs = fuse_req_userdata(request);
    file->cache_readdir = file->keep_cache = true;
    if (!fs->directories) {
        answer_open(request, file, FUSE_CAP_NO_OPENDIR_SUPPORT);
        return;
    }
    open_directories_add(fs->directories, inode, file);
    if (fuse_reply_open(request, file) != 0)
        open_directories_remove(fs->directories, file);
}

static void on_releasedir(fuse_req_t request, fuse_ino_t, struct fuse_file_info *file)
{
    Filesystem *fs = fuse_req_userdata(request);
    if (fs->directories)
        open_directories_remove(fs->directories, file);
    fuse_reply_err(request, 0);
}

static void on_readdirplus(fuse_req_t request, fuse_ino_t inode, size_t size, off_t cookie,
                           struct fuse_file_info *file)
{
    g_autofree char *buffer = g_malloc(size);
    g_autoptr(GError) error = NULL;
    if (listing_fill(request, inode, file, (uint64_t)cookie, buffer, &size, &error))
        fuse_reply_buf(request, buffer, size);
    else
        reply_failure(request, error);
}

typedef struct {
    Filesystem *fs;
    PendingRead read;
    int64_t blob;
    size_t length;
    uint8_t bytes[];
} ReadReply;

static void fail_read(void *data, const GError *)
{
    g_autofree ReadReply *reply = data;
    Filesystem *fs = reply->fs;
    fuse_req_t request = pending_remove(fs->pending, &reply->read);
    if (request)
        fuse_reply_err(request, EIO);
    fs->reads_under_way--;
}

/* A reply is never short, because the kernel would take that for the end of the file. */
static void answer_read(void *data, const GError *error)
{
    ReadReply *reply = data;
    Filesystem *fs = reply->fs;
    fs->waited_microseconds += g_get_monotonic_time() - reply->read.started;
    if (error) {
        filesystem_record_failure(fs, error);
        if (fs->refresher && (error_is(error, ERROR_NOT_FOUND) || error_is(error, ERROR_CHANGED)))
            refresher_report(fs->refresher, reply->blob, (Done){fail_read, reply});
        else
            fail_read(reply, NULL);
        return;
    }
    fs->served_bytes += reply->length;
    fuse_req_t request = pending_remove(fs->pending, &reply->read);
    if (request)
        fuse_reply_buf(request, (const char *)reply->bytes, reply->length);
    g_free(reply);
    fs->reads_under_way--;
}

static bool find_blob(Filesystem *fs, fuse_ino_t inode, Inode *node, Blob *blob, GError **error)
{
    g_autoptr(PooledCatalog) catalog = inode_open(fs, inode, node, error);
    return catalog && tree_blob(catalog, node->entry, blob, error);
}

static void on_read(fuse_req_t request, fuse_ino_t inode, size_t size, off_t offset,
                    struct fuse_file_info *file)
{
    Filesystem *fs = fuse_req_userdata(request);
    Inode node;
    g_auto(Blob) blob = {};
    g_autoptr(GError) error = NULL;
    if (!find_blob(fs, inode, &node, &blob, &error)) {
        reply_failure(request, error);
        return;
    }

    uint64_t start = MIN((uint64_t)offset, blob.descriptor.length);
    size_t length = MIN(size, blob.descriptor.length - start);
    ReadReply *reply = g_malloc(sizeof *reply + length);
    *reply = (ReadReply){fs, .blob = blob.id, .length = length};
    BlobRead read = {&blob, start, length, reply->bytes};
    read.may_prime =
        primer_notice_read(fs->primer, request) && !node.snapshot && !(file->flags & O_DIRECT);
    pending_add(fs->pending, &reply->read, request);

    fs->reads++;
    fs->reads_under_way++;
    fs->hits += blob_reader_start(fs->blobs, &read, (Done){answer_read, reply});
}

static void on_statfs(fuse_req_t request, fuse_ino_t)
{
    Filesystem *fs = fuse_req_userdata(request);
    g_autoptr(GError) error = NULL;
    g_autoptr(PooledCatalog) catalog = catalog_pool_take_briefly(fs->catalogs, &error);
    g_autoptr(GPtrArray) tables = catalog ? table_list(catalog, &error) : NULL;
    if (!tables) {
        reply_failure(request, error);
        return;
    }

    uint64_t bytes = 0;
    struct statvfs space = {
        .f_bsize = PREFERRED_READ, .f_frsize = S_BLKSIZE, .f_namemax = NAME_MAX};
    for (unsigned t = 0; t < tables->len; t++) {
        const GArray *columns = ((const Table *)tables->pdata[t])->columns;
        for (unsigned c = 0; c < columns->len; c++) {
            bytes += g_array_index(columns, Column, c).blob_bytes;
            space.f_files += g_array_index(columns, Column, c).blob_count;
        }
    }
    space.f_blocks = (bytes + S_BLKSIZE - 1) / S_BLKSIZE;
    fuse_reply_statfs(request, &space);
}

static void on_ioctl(fuse_req_t request, fuse_ino_t inode, unsigned command, void *,
                     struct fuse_file_info *, unsigned flags, const void *in, size_t in_size,
                     size_t out_size)
{
    /* Python asks whether each file that it opens is a terminal, so this refusal is a hot path. */
    if (command != CONTROL_IOCTL || !(flags & FUSE_IOCTL_DIR) ||
        in_size != sizeof(ControlMessage) || out_size != sizeof(ControlMessage)) {
        fuse_reply_err(request, ENOTTY);
        return;
    }
    Filesystem *fs = fuse_req_userdata(request);
    uid_t caller = fuse_req_ctx(request)->uid;
    if (caller != 0 && caller != fs->permissions.uid && caller != getuid()) {
        fuse_reply_err(request, EPERM);
        return;
    }
    g_autofree ControlMessage *message = g_memdup2(in, in_size);
    control_server_answer(fs->control, inode == FUSE_ROOT_ID ? fs->root : inode, message);
    fuse_reply_ioctl(request, 0, message, sizeof *message);
}

const struct fuse_lowlevel_ops filesystem_operations = {
    .init = on_init,
    .lookup = on_lookup,
    .forget = on_forget,
    .getattr = on_getattr,
    .readlink = on_readlink,
    .open = on_open,
    .opendir = on_opendir,
    .readdirplus = on_readdirplus,
    .releasedir = on_releasedir,
    .read = on_read,
    .statfs = on_statfs,
    .ioctl = on_ioctl,
};
