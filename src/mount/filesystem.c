#include "mount/filesystem.h"

#include "base/io.h"
#include "base/units.h"
#include "catalog/table.h"
#include "catalog/tree.h"
#include "mount/control_server.h"

#include <errno.h>
#include <sys/statvfs.h>

/* An inode's bytes never change, so the kernel may keep what it learns for as long as it likes. */
#define FOREVER (365.0 * 24 * 3600)

#define PREFERRED_READ (128 * KIB)
#define MAX_BACKGROUND 256
#define LOG_AT_MOST_EVERY (100 * MILLISECOND)

/* The cookies of "." and "..". Any other entry's is its id. */
enum {
    COOKIE_SELF = 1,
    COOKIE_PARENT = 2
};

static uint64_t entry_of(const Filesystem *fs, fuse_ino_t inode)
{
    return inode == FUSE_ROOT_ID ? fs->root : inode;
}

static struct stat stat_of(const Filesystem *fs, const Entry *entry)
{
    struct timespec time = timespec_from_nanos(entry->mtime);
    return (struct stat){
        .st_ino = entry->id,
        .st_mode = entry->mode,
        .st_nlink = 1,
        .st_uid = fs->uid,
        .st_gid = fs->gid,
        .st_size = (off_t)entry->size,
        .st_blksize = PREFERRED_READ,
        .st_blocks = (blkcnt_t)((entry->size + S_BLKSIZE - 1) / S_BLKSIZE),
        .st_atim = time,
        .st_mtim = time,
        .st_ctim = time,
    };
}

/* An id of 0 makes a negative entry, which the kernel keeps too. */
static struct fuse_entry_param parameters_of(const Filesystem *fs, const Entry *entry)
{
    return (struct fuse_entry_param){
        .ino = entry->id,
        .attr = stat_of(fs, entry),
        .attr_timeout = FOREVER,
        .entry_timeout = FOREVER,
    };
}

static void record_failure(Filesystem *fs, const GError *error)
{
    fs->failures++;
    int64_t now = g_get_monotonic_time();
    lock(&fs->mutex);
    bool worth_logging = now - fs->logged_at > LOG_AT_MOST_EVERY;
    if (worth_logging)
        fs->logged_at = now;
    g_free(fs->last_error);
    fs->last_error = g_strdup(error->message);
    unlock(&fs->mutex);

    if (worth_logging)
        g_warning("%s", error->message);
}

static void reply_failure(fuse_req_t request, const GError *error)
{
    record_failure(fuse_req_userdata(request), error);
    fuse_reply_err(request, EIO);
}

static void on_init(void *data G_GNUC_UNUSED, struct fuse_conn_info *connection)
{
    connection->want &= ~(FUSE_CAP_READDIRPLUS_AUTO | FUSE_CAP_AUTO_INVAL_DATA);
    connection->want |= connection->capable & FUSE_CAP_CACHE_SYMLINKS;
    connection->max_background = MAX_BACKGROUND;
    connection->congestion_threshold = MAX_BACKGROUND;
}

static void on_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    Filesystem *fs = fuse_req_userdata(request);
    uint64_t directory = entry_of(fs, parent);
    bool may_be_hidden =
        parent == FUSE_ROOT_ID && fs->borrows_hidden && g_str_equal(name, TREE_HIDDEN_NAME);

    Entry entry;
    g_autoptr(GError) error = NULL;
    g_autoptr(PooledCatalog) catalog = catalog_pool_take_briefly(fs->catalogs, &error);
    if (!catalog || !tree_lookup(catalog, directory, name, &entry, &error) ||
        (!entry.id && may_be_hidden && !tree_lookup(catalog, TREE_ROOT, name, &entry, &error))) {
        reply_failure(request, error);
        return;
    }
    struct fuse_entry_param parameters = parameters_of(fs, &entry);
    fuse_reply_entry(request, &parameters);
}

static void on_getattr(fuse_req_t request, fuse_ino_t inode,
                       struct fuse_file_info *file G_GNUC_UNUSED)
{
    Filesystem *fs = fuse_req_userdata(request);
    Entry entry;
    g_autoptr(GError) error = NULL;
    g_autoptr(PooledCatalog) catalog = catalog_pool_take_briefly(fs->catalogs, &error);
    if (!catalog || !tree_get(catalog, entry_of(fs, inode), &entry, &error)) {
        reply_failure(request, error);
    } else if (!entry.id) {
        fuse_reply_err(request, ESTALE);
    } else {
        struct stat status = stat_of(fs, &entry);
        fuse_reply_attr(request, &status, FOREVER);
    }
}

static void on_readlink(fuse_req_t request, fuse_ino_t inode)
{
    Filesystem *fs = fuse_req_userdata(request);
    g_autoptr(GError) error = NULL;
    g_autoptr(PooledCatalog) catalog = catalog_pool_take_briefly(fs->catalogs, &error);
    g_autofree char *target = catalog ? tree_readlink(catalog, inode, &error) : NULL;
    if (target)
        fuse_reply_readlink(request, target);
    else
        reply_failure(request, error);
}

/* After one ENOSYS the kernel opens files, or directories, by itself, and keeps what it has cached
 * of them. Leaving the handler out would instead drop a file's pages at each open. */
static void on_open(fuse_req_t request, fuse_ino_t inode G_GNUC_UNUSED,
                    struct fuse_file_info *file G_GNUC_UNUSED)
{
    fuse_reply_err(request, ENOSYS);
}

typedef struct {
    fuse_req_t request;
    char *buffer;
    size_t size, used;
} Page;

static bool add_to_page(Page *page, const char *name, const Entry *entry, uint64_t cookie)
{
    struct fuse_entry_param parameters = parameters_of(fuse_req_userdata(page->request), entry);
    size_t room = page->size - page->used;
    size_t needed = fuse_add_direntry_plus(page->request, page->buffer + page->used, room, name,
                                           &parameters, (off_t)cookie);
    if (needed <= room)
        page->used += needed;
    return needed <= room;
}

static bool visit(void *page, const char *name, const Entry *entry)
{
    return add_to_page(page, name, entry, entry->id);
}

static bool fill_page(Page *page, Catalog *catalog, uint64_t directory, uint64_t cookie,
                      GError **error)
{
    if (cookie < COOKIE_PARENT) {
        Entry self;
        if (!tree_get(catalog, directory, &self, error))
            return false;
        Entry parent = {.id = self.parent ? self.parent : self.id, .mode = S_IFDIR};
        if ((cookie < COOKIE_SELF && !add_to_page(page, ".", &self, COOKIE_SELF)) ||
            !add_to_page(page, "..", &parent, COOKIE_PARENT))
            return true;
    }
    return tree_list(catalog, directory, MAX(cookie, COOKIE_PARENT), visit, page, error);
}

static void on_readdirplus(fuse_req_t request, fuse_ino_t inode, size_t size, off_t cookie,
                           struct fuse_file_info *file G_GNUC_UNUSED)
{
    Filesystem *fs = fuse_req_userdata(request);
    g_autofree char *buffer = g_malloc(size);
    Page page = {request, buffer, size};
    g_autoptr(GError) error = NULL;
    g_autoptr(PooledCatalog) catalog = catalog_pool_take_briefly(fs->catalogs, &error);
    if (catalog && fill_page(&page, catalog, entry_of(fs, inode), (uint64_t)cookie, &error))
        fuse_reply_buf(request, buffer, page.used);
    else
        reply_failure(request, error);
}

typedef struct {
    fuse_req_t request;
    int64_t started;
    size_t length;
    uint8_t bytes[];
} Answer;

/* Never short: the kernel would take that for the file's end. */
static void answer_read(void *data, const GError *error)
{
    g_autofree Answer *answer = data;
    Filesystem *fs = fuse_req_userdata(answer->request);
    fs->waited_microseconds += g_get_monotonic_time() - answer->started;
    if (error) {
        reply_failure(answer->request, error);
    } else {
        fs->served_bytes += answer->length;
        fuse_reply_buf(answer->request, (const char *)answer->bytes, answer->length);
    }
    fs->reads_under_way--;
}

static bool find_blob(Filesystem *fs, fuse_ino_t inode, Blob *blob, GError **error)
{
    g_autoptr(PooledCatalog) catalog = catalog_pool_take_briefly(fs->catalogs, error);
    return catalog && tree_blob(catalog, inode, blob, error);
}

static void on_read(fuse_req_t request, fuse_ino_t inode, size_t size, off_t offset,
                    struct fuse_file_info *file G_GNUC_UNUSED)
{
    Filesystem *fs = fuse_req_userdata(request);
    g_auto(Blob) blob = {0};
    g_autoptr(GError) error = NULL;
    if (!find_blob(fs, inode, &blob, &error)) {
        reply_failure(request, error);
        return;
    }

    uint64_t start = MIN((uint64_t)offset, blob.descriptor.length);
    size_t length = MIN(size, blob.descriptor.length - start);
    Answer *answer = g_malloc(sizeof *answer + length);
    *answer = (Answer){request, g_get_monotonic_time(), length};

    fs->reads++;
    fs->reads_under_way++;
    BlobRead read = {&blob, inode, start, length, answer->bytes};
    fs->hits += blob_reader_start(fs->blobs, &read, (Done){answer_read, answer});
}

static void on_statfs(fuse_req_t request, fuse_ino_t inode G_GNUC_UNUSED)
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

static void on_ioctl(fuse_req_t request, fuse_ino_t inode, unsigned command,
                     void *argument G_GNUC_UNUSED, struct fuse_file_info *file G_GNUC_UNUSED,
                     unsigned flags, const void *in, size_t in_size, size_t out_size)
{
    /* Python asks whether each file that it opens is a terminal, so this refusal is a hot path. */
    if (command != CONTROL_IOCTL || !(flags & FUSE_IOCTL_DIR) ||
        in_size != sizeof(ControlMessage) || out_size != sizeof(ControlMessage)) {
        fuse_reply_err(request, ENOTTY);
        return;
    }
    Filesystem *fs = fuse_req_userdata(request);
    uid_t asker = fuse_req_ctx(request)->uid;
    if (asker != fs->uid && asker != 0) {
        fuse_reply_err(request, EPERM);
        return;
    }
    g_autofree ControlMessage *message = g_memdup2(in, in_size);
    control_server_answer(fs->control, entry_of(fs, inode), message);
    fuse_reply_ioctl(request, 0, message, sizeof *message);
}

const struct fuse_lowlevel_ops filesystem_operations = {
    .init = on_init,
    .lookup = on_lookup,
    .getattr = on_getattr,
    .readlink = on_readlink,
    .open = on_open,
    .opendir = on_open,
    .readdirplus = on_readdirplus,
    .read = on_read,
    .statfs = on_statfs,
    .ioctl = on_ioctl,
};
