#include "mount/primer.h"

#include "base/pool.h"
#include "catalog/tree.h"
#include "mount/mountpoint.h"
#include "mount/place.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_BATCHES 8

struct Primer {
    Filesystem *fs;
    char *point;
    _Atomic dev_t device;
    Pool *worker;
    _Atomic pid_t thread;
    _Atomic unsigned batches; /* queued or under way */
};

typedef struct {
    char *path;
    uint64_t size;
} File;

typedef struct {
    Primer *primer;
    size_t count;
    File files[];
} Batch;

Primer *primer_new(Filesystem *fs, const char *point)
{
    Primer primer = {fs, g_strdup(point), .worker = pool_new("primer", 1)};
    return g_memdup2(&primer, sizeof primer);
}

void primer_aim(Primer *primer, dev_t device)
{
    primer->device = device;
}

void primer_free(Primer *primer)
{
    pool_free(primer->worker);
    g_free(primer->point);
    g_free(primer);
}

bool primer_has_made(const Primer *primer, fuse_req_t request)
{
    return fuse_req_ctx(request)->pid == primer->thread;
}

/* Leaves this thread with an empty table of descriptors of its own. If it shared the one that holds
 * /dev/fuse, a killed daemon would never end: it would wait here for an answer from itself. */
static bool close_all(void)
{
    return close_range(0, UINT_MAX, CLOSE_RANGE_UNSHARE) == 0;
}

static int open_exactly(int directory, const char *path, int flags, unsigned resolve)
{
    struct open_how how = {.flags = flags, .resolve = resolve | RESOLVE_NO_SYMLINKS};
    return (int)syscall(SYS_openat2, directory, path, &how, sizeof how);
}

static void prime_files(const Batch *batch)
{
    int root = open_exactly(AT_FDCWD, batch->primer->point, O_PATH, 0);
    if (device_at(root, "") != batch->primer->device)
        return;
    for (const File *file = batch->files; file < batch->files + batch->count; file++) {
        int fd = open_exactly(root, file->path, O_RDONLY, RESOLVE_NO_XDEV);
        /* The kernel takes only so much advice at a time. */
        for (uint64_t at = 0; fd >= 0 && at < file->size; at += PREFERRED_READ)
            posix_fadvise(fd, (off_t)at, PREFERRED_READ, POSIX_FADV_WILLNEED);
    }
}

static void prime(void *data)
{
    g_autofree Batch *batch = data;
    batch->primer->thread = gettid();
    if (close_all()) {
        prime_files(batch);
        close_all();
    }
    for (size_t i = 0; i < batch->count; i++)
        g_free(batch->files[i].path);
    batch->primer->batches--;
}

void primer_add(void *data, const Blob *const *blobs, size_t count)
{
    Primer *primer = data;
    if (!primer->device || primer->batches >= MAX_BATCHES)
        return;
    g_autoptr(PooledCatalog) catalog = catalog_pool_take_briefly(primer->fs->catalogs, NULL);
    if (!catalog)
        return;

    Batch *batch = g_malloc(sizeof *batch + count * sizeof(File));
    *batch = (Batch){primer};
    for (size_t i = 0; i < count; i++) {
        char *path = tree_path(catalog, primer->fs->root, blobs[i]->entry);
        if (path)
            batch->files[batch->count++] = (File){path, blobs[i]->descriptor.length};
    }
    primer->batches++;
    pool_push(primer->worker, prime, batch);
}
