#include "mount/primer.h"

#include "base/pool.h"
#include "catalog/tree/tree.h"
#include "mount/inode.h"
#include "mount/mountpoint.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_ERRANDS 64
#define LONE_READS 16

/* A directory is listed if it has few enough names for the lookups that were made in it. That is
 * asked after so many of them, and again each time that they have grown fourfold. */
#define NAMES_PER_LOOKUP 32
#define FIRST_ASKED_AT 4
#define LAST_ASKED_AT 1024

#define MAX_DIRECTORIES 65536

struct Primer {
    Filesystem *fs;
    char *point;
    _Atomic dev_t device;
    Pool *worker;
    _Atomic pid_t thread;
    _Atomic unsigned errands; /* queued or under way */
    _Atomic pid_t last_reader;
    _Atomic uint64_t reads_in_a_row;

    pthread_mutex_t mutex; /* guards `lookups`; innermost */
    GHashTable *lookups;   /* directory -> how many */
};

typedef struct {
    char *path;
    bool is_directory;
    uint64_t size;
} File;

typedef struct {
    Primer *primer;
    size_t count;
    File files[];
} Errand;

Primer *primer_new(Filesystem *fs, const char *point)
{
    Primer *primer = g_new(Primer, 1);
    *primer = (Primer){
        .fs = fs,
        .point = g_strdup(point),
        .worker = pool_new("primer", 1),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .lookups = g_hash_table_new(NULL, NULL),
    };
    return primer;
}

void primer_aim(Primer *primer, dev_t device)
{
    primer->device = device;
}

void primer_free(Primer *primer)
{
    pool_free(primer->worker);
    g_hash_table_unref(primer->lookups);
    g_free(primer->point);
    g_free(primer);
}

bool primer_notice_read(Primer *primer, fuse_req_t request)
{
    pid_t reader = fuse_req_ctx(request)->pid;
    if (!primer->device || reader == primer->thread)
        return false;
    if (atomic_exchange(&primer->last_reader, reader) != reader)
        primer->reads_in_a_row = 0;
    return ++primer->reads_in_a_row >= LONE_READS;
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

static void prime_file(int root, const File *file)
{
    int fd = open_exactly(root, file->path, O_RDONLY, RESOLVE_NO_XDEV);
    char names[32 * KIB];
    while (file->is_directory && getdents64(fd, names, sizeof names) > 0)
        continue;
    /* The kernel takes only so much advice at a time. */
    for (uint64_t at = 0; at < file->size; at += PREFERRED_READ)
        posix_fadvise(fd, (off_t)at, PREFERRED_READ, POSIX_FADV_WILLNEED);
}

static void prime_files(const Errand *errand)
{
    int root = open_exactly(AT_FDCWD, errand->primer->point, O_PATH, 0);
    if (device_at(root, "") != errand->primer->device)
        return;
    for (size_t i = 0; i < errand->count; i++)
        prime_file(root, &errand->files[i]);
}

static void prime(void *data)
{
    g_autofree Errand *errand = data;
    errand->primer->thread = gettid();
    if (close_all()) {
        prime_files(errand);
        close_all();
    }
    for (size_t i = 0; i < errand->count; i++)
        g_free(errand->files[i].path);
    errand->primer->errands--;
}

/* NULL if there is no room for more. */
static Errand *errand_new(Primer *primer, size_t capacity)
{
    if (!primer->device || primer->errands >= MAX_ERRANDS)
        return NULL;
    primer->errands++;
    Errand *errand = g_malloc(sizeof *errand + capacity * sizeof(File));
    *errand = (Errand){primer};
    return errand;
}

static void errand_add(Errand *errand, Catalog *catalog, uint64_t entry, File file)
{
    file.path = tree_path(catalog, errand->primer->fs->root, entry);
    if (file.path)
        errand->files[errand->count++] = file;
}

void primer_add(void *data, const Blob *const *blobs, size_t count)
{
    Primer *primer = data;
    g_autoptr(PooledCatalog) catalog = catalog_pool_take_briefly(primer->fs->catalogs, NULL);
    Errand *errand = catalog ? errand_new(primer, count) : NULL;
    if (!errand)
        return;
    for (size_t i = 0; i < count; i++)
        errand_add(errand, catalog, blobs[i]->entry, (File){.size = blobs[i]->descriptor.length});
    pool_push(primer->worker, prime, errand);
}

static size_t count_lookup(Primer *primer, uint64_t directory)
{
    g_autoptr(Lock) held = lock(&primer->mutex);
    if (g_hash_table_size(primer->lookups) == MAX_DIRECTORIES)
        g_hash_table_remove_all(primer->lookups);
    void *key = GSIZE_TO_POINTER(directory);
    size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(primer->lookups, key)) + 1;
    g_hash_table_insert(primer->lookups, key, GSIZE_TO_POINTER(count));
    return count;
}

static bool count_down(void *left, const char *, const Entry *)
{
    return --*(size_t *)left > 0;
}

void primer_notice_lookup(Primer *primer, uint64_t directory)
{
    if (!primer->device)
        return;
    size_t lookups = count_lookup(primer, directory);
    size_t asked_at = FIRST_ASKED_AT;
    while (asked_at < MIN(lookups, LAST_ASKED_AT))
        asked_at *= 4;
    if (lookups != asked_at)
        return;

    size_t left = lookups * NAMES_PER_LOOKUP;
    g_autoptr(PooledCatalog) catalog = catalog_pool_take_briefly(primer->fs->catalogs, NULL);
    bool is_small =
        catalog && tree_list(catalog, directory, 0, count_down, &left, NULL) && left > 0;
    Errand *errand = is_small ? errand_new(primer, 1) : NULL;
    if (!errand)
        return;
    errand_add(errand, catalog, directory, (File){.is_directory = true});
    pool_push(primer->worker, prime, errand);
}
