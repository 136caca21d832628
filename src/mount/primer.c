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

#define MAX_JOBS 64
#define MIN_READS_IN_A_ROW 16

/* A directory is listed if it has fewer than NAMES_PER_LOOKUP names for each lookup made in it.
 * That is checked after FIRST_CHECK_AT lookups, and again whenever their number has quadrupled. */
#define NAMES_PER_LOOKUP 32
#define FIRST_CHECK_AT 4
#define LAST_CHECK_AT 1024

#define MAX_DIRECTORIES 65536

struct Primer {
    Filesystem *fs;
    char *point;
    _Atomic dev_t device;
    Pool *worker;
    _Atomic pid_t thread;
    _Atomic unsigned jobs; /* queued or under way */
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
} Job;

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

void primer_set_device(Primer *primer, dev_t device)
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
    return ++primer->reads_in_a_row >= MIN_READS_IN_A_ROW;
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

/* Returns the descriptor, which close_all() closes. */
static int prime_file(int root, const File *file)
{
    int fd = open_exactly(root, file->path, O_RDONLY, RESOLVE_NO_XDEV);
    char names[32 * KIB];
    while (file->is_directory && getdents64(fd, names, sizeof names) > 0)
        continue;
    /* The kernel limits how much one call reads ahead, so the advice is given in pieces. */
    for (uint64_t at = 0; at < file->size; at += PREFERRED_READ)
        posix_fadvise(fd, (off_t)at, PREFERRED_READ, POSIX_FADV_WILLNEED);
    return fd;
}

/* A file must stay open until its reads have been answered. Otherwise a daemon that is short of
 * memory can be made to evict the inode whose read it is serving, and then waits for itself: see
 * CVE-2025-68821. */
static void wait_for_reads(int fd, const File *file)
{
    /* ThreadSanitizer would watch pread(), and confuse this table of descriptors with the others.
     */
    char byte;
    for (uint64_t at = 0; at < file->size; at += PREFERRED_READ)
        if (syscall(SYS_pread64, fd, &byte, 1, (off_t)MIN(at + PREFERRED_READ, file->size) - 1) < 0)
            return;
}

static void prime_files(const Job *job)
{
    int root = open_exactly(AT_FDCWD, job->primer->point, O_PATH, 0);
    if (device_at(root, "") != job->primer->device)
        return;
    g_autofree int *fds = g_new(int, job->count);
    for (size_t i = 0; i < job->count; i++)
        fds[i] = prime_file(root, &job->files[i]);
    /* The last is answered last, so this order sleeps once, and not once for each file. */
    for (size_t i = job->count; i-- > 0;)
        wait_for_reads(fds[i], &job->files[i]);
}

static void prime(void *data)
{
    g_autofree Job *job = data;
    job->primer->thread = gettid();
    if (close_all()) {
        prime_files(job);
        close_all();
    }
    for (size_t i = 0; i < job->count; i++)
        g_free(job->files[i].path);
    job->primer->jobs--;
}

/* Returns NULL if priming is off, or if too many jobs are waiting already. */
static Job *job_new(Primer *primer, size_t capacity)
{
    if (!primer->device || primer->jobs >= MAX_JOBS)
        return NULL;
    primer->jobs++;
    Job *job = g_malloc(sizeof *job + capacity * sizeof(File));
    *job = (Job){primer};
    return job;
}

static void job_add(Job *job, Catalog *catalog, uint64_t entry, File file)
{
    file.path = tree_path(catalog, job->primer->fs->root, entry);
    if (file.path)
        job->files[job->count++] = file;
}

void primer_add(void *data, const Blob *const *blobs, size_t count)
{
    Primer *primer = data;
    g_autoptr(PooledCatalog) catalog = catalog_pool_take_briefly(primer->fs->catalogs, NULL);
    Job *job = catalog ? job_new(primer, count) : NULL;
    if (!job)
        return;
    for (size_t i = 0; i < count; i++)
        job_add(job, catalog, blobs[i]->entry, (File){.size = blobs[i]->descriptor.length});
    pool_push(primer->worker, prime, job);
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
    size_t check_at = FIRST_CHECK_AT;
    while (check_at < MIN(lookups, LAST_CHECK_AT))
        check_at *= 4;
    if (lookups != check_at)
        return;

    size_t left = lookups * NAMES_PER_LOOKUP;
    g_autoptr(PooledCatalog) catalog = catalog_pool_take_briefly(primer->fs->catalogs, NULL);
    bool is_small =
        catalog && tree_list(catalog, directory, 0, count_down, &left, NULL) && left > 0;
    Job *job = is_small ? job_new(primer, 1) : NULL;
    if (!job)
        return;
    job_add(job, catalog, directory, (File){.is_directory = true});
    pool_push(primer->worker, prime, job);
}
