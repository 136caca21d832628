#include "cache/directory.h"

#include "base/checksum.h"
#include "base/error.h"
#include "base/io.h"
#include "base/shared.h"
#include "base/units.h"
#include "cache/filesystem.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>
#include <sys/file.h>

/* The number changes with the format of the index or the segments. */
#define DIRECTORY_NAME "extents-2"
#define STATE_NAME "state"

/* How long another process may hold a lock without making progress. */
#define LOCK_TIMEOUT (5 * SECOND)
#define POLL_EVERY MILLISECOND

/* A write to the index this long after it was locked is not that of a process that was then killed.
 */
#define LONGEST_LOCK_SECONDS 3

/* Containers that share a cache directory and have equal process ids need an index each. */
#define MAX_INDEXES 256

struct CacheDirectory {
    char *cache_directory;
    char *path;
    int fd; /* carries a shared flock while this process has it open */
    Index *index;

    /* Its flock is the lock for changing the index, and its mtime is when that was last released.
     */
    int state;
};

static char *state_while_open(void)
{
    g_autofree char *boot = NULL;
    g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL);
    return g_strconcat("open since boot ", boot, NULL);
}

static char *state_when_sealed(const CacheDirectory *directory)
{
    g_auto(Fd) fd = openat(directory->fd, INDEX_FILE_NAME, O_RDONLY | O_CLOEXEC);
    g_autofree uint8_t *buffer = g_malloc(MIB);
    uint64_t sum = 0;
    for (ssize_t count; fd >= 0 && (count = read(fd, buffer, MIB)) > 0;)
        sum = XXH3_64bits_withSeed(buffer, count, sum);
    return g_strdup_printf("sealed %016" PRIx64 "\n", sum);
}

/* A state that fails to be written costs the cache's contents, and nothing else. */
static void set_state(const CacheDirectory *directory, const char *state)
{
    size_t length = strlen(state);
    if (pwrite(directory->state, state, length, 0) != (ssize_t)length ||
        ftruncate(directory->state, (off_t)length) != 0)
        g_debug("%s: %s", directory->path, g_strerror(errno));
}

/* Whether nothing has written to the index since its lock was last released. */
static bool is_untouched(const CacheDirectory *directory)
{
    struct stat state, index;
    return fstatat(directory->fd, STATE_NAME, &state, 0) == 0 &&
           fstatat(directory->fd, INDEX_FILE_NAME, &index, 0) == 0 &&
           timespec_to_nanos(index.st_mtim) <= timespec_to_nanos(state.st_mtim);
}

static bool index_is_usable(const CacheDirectory *directory, uint64_t budget)
{
    g_autofree char *path = g_build_filename(directory->path, STATE_NAME, NULL);
    g_autofree char *state = NULL;
    struct stat index;
    if (!g_file_get_contents(path, &state, NULL, NULL) ||
        fstatat(directory->fd, INDEX_FILE_NAME, &index, 0) != 0 ||
        (budget > 0 && (uint64_t)index.st_size > budget / 2))
        return false;

    g_autofree char *open = state_while_open();
    if (g_str_equal(state, open))
        return is_untouched(directory);
    g_autofree char *sealed = state_when_sealed(directory);
    return g_str_equal(state, sealed);
}

static void empty(const CacheDirectory *directory)
{
    g_autoptr(GDir) listing = g_dir_open(directory->path, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        unlinkat(directory->fd, name, 0);
}

static int open_private_directory(const char *path, GError **error)
{
    struct stat status;
    g_auto(Fd) fd = g_mkdir_with_parents(path, 0700) == 0
                        ? open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
                        : -1;
    if (fd < 0 || fstat(fd, &status) != 0)
        fail_errno(error, "%s", path);
    else if (status.st_uid != geteuid())
        fail(error, ERROR_DENIED, "%s: belongs to another user", path);
    else if ((status.st_mode & 077) != 0 && fchmod(fd, 0700) != 0)
        fail_errno(error, "%s: cannot make it private", path);
    else
        return g_steal_fd(&fd);
    return -1;
}

/* The lock is exclusive if no other process has the directory open. */
static bool lock_directory(const CacheDirectory *directory, bool *is_alone, GError **error)
{
    int64_t deadline = g_get_monotonic_time() + LOCK_TIMEOUT;
    while (!(*is_alone = flock(directory->fd, LOCK_EX | LOCK_NB) == 0) &&
           flock(directory->fd, LOCK_SH | LOCK_NB) != 0) {
        if (g_get_monotonic_time() > deadline)
            return fail_errno(error, "%s: cannot lock it", directory->path);
        g_usleep(POLL_EVERY);
    }
    return true;
}

/* Only a process that is alone makes files, so all processes have the same ones open. */
static bool open_index(CacheDirectory *directory, bool is_alone, uint64_t budget, GError **error)
{
    if (!is_alone && !directory_is_intact(directory))
        return fail(error, ERROR_UNAVAILABLE, "%s: was deleted while in use", directory->path);
    if (is_alone && !index_is_usable(directory, budget))
        empty(directory);

    GError *failure = NULL;
    directory->index = index_open(directory->path, is_alone, &failure);
    if (is_alone && error_is(failure, ERROR_INVALID)) {
        g_clear_error(&failure);
        empty(directory);
        directory->index = index_open(directory->path, true, &failure);
    }
    if (failure)
        g_propagate_error(error, failure);
    return directory->index != NULL;
}

static CacheDirectory *open_numbered(const char *cache_directory, unsigned number, uint64_t budget,
                                     GError **error)
{
    g_autofree char *path =
        number == 0 ? g_build_filename(cache_directory, DIRECTORY_NAME, NULL)
                    : g_strdup_printf("%s/" DIRECTORY_NAME ".%u", cache_directory, number);
    int fd = open_private_directory(path, error);
    if (fd < 0)
        return NULL;

    g_autoptr(CacheDirectory) directory = shared_new(sizeof(CacheDirectory));
    *directory =
        (CacheDirectory){g_strdup(cache_directory), g_steal_pointer(&path), fd, .state = -1};
    bool is_alone;
    if (!lock_directory(directory, &is_alone, error) ||
        !open_index(directory, is_alone, budget, error))
        return NULL;
    directory->state = openat(fd, STATE_NAME, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (directory->state < 0) {
        fail_errno(error, "%s", directory->path);
        return NULL;
    }
    g_autofree char *open = state_while_open();
    set_state(directory, open);
    TEMP_FAILURE_RETRY(flock(fd, LOCK_SH));
    return g_steal_pointer(&directory);
}

CacheDirectory *directory_open(const char *cache_directory, uint64_t budget, GError **error)
{
    if (filesystem_kind_at(cache_directory) == FILESYSTEM_SHARED) {
        fail(error, ERROR_UNSUPPORTED, "%s: is not on a filesystem that is known to be local",
             cache_directory);
        return NULL;
    }
    for (unsigned number = 0;; number++) {
        GError *failure = NULL;
        CacheDirectory *directory = open_numbered(cache_directory, number, budget, &failure);
        if (directory)
            return directory;
        if (!error_is(failure, ERROR_PID_TAKEN) || number + 1 == MAX_INDEXES) {
            g_propagate_error(error, failure);
            return NULL;
        }
        g_error_free(failure);
    }
}

static void close_directory(void *data)
{
    CacheDirectory *directory = data;
    g_clear_pointer(&directory->index, index_close);
    if (directory->state >= 0) {
        if (flock(directory->fd, LOCK_EX | LOCK_NB) == 0 && is_untouched(directory)) {
            g_autofree char *sealed = state_when_sealed(directory);
            set_state(directory, sealed);
        }
        close(directory->state);
    }
    /* Closing alone would leave the lock with any child that was forked meanwhile. */
    flock(directory->fd, LOCK_UN);
    close(directory->fd);
    g_free(directory->cache_directory);
    g_free(directory->path);
}

CacheDirectory *directory_ref(CacheDirectory *directory)
{
    return shared_ref(directory);
}

void directory_unref(CacheDirectory *directory)
{
    shared_unref(directory, close_directory);
}

bool directory_is_intact(const CacheDirectory *directory)
{
    static const char *const names[] = {INDEX_FILE_NAME, LOCK_FILE_NAME, STATE_NAME};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (faccessat(directory->fd, names[i], F_OK, 0) != 0)
            return false;
    return true;
}

/* LMDB's own lock would be waited for without end. */
bool directory_lock_index(CacheDirectory *directory, GError **error)
{
    uint64_t seen = UINT64_MAX;
    for (int64_t deadline = 0; flock(directory->state, LOCK_EX | LOCK_NB) != 0;
         g_usleep(POLL_EVERY)) {
        uint64_t version = index_version(directory->index);
        if (version != seen)
            deadline = g_get_monotonic_time() + LOCK_TIMEOUT;
        else if (g_get_monotonic_time() > deadline)
            return fail(error, ERROR_UNAVAILABLE, "%s: another process has stalled in a write",
                        directory->path);
        seen = version;
    }
    /* The index survives a kill while it is locked. An mtime in the near future then keeps
     * is_untouched() true. */
    futimens(directory->state,
             (struct timespec[]){{.tv_nsec = UTIME_OMIT}, {time(NULL) + LONGEST_LOCK_SECONDS}});
    return true;
}

void directory_unlock_index(CacheDirectory *directory)
{
    futimens(directory->state, NULL);
    flock(directory->state, LOCK_UN);
}

Index *directory_index(const CacheDirectory *directory)
{
    return directory->index;
}

const char *directory_path(const CacheDirectory *directory)
{
    return directory->path;
}

int directory_fd(const CacheDirectory *directory)
{
    return directory->fd;
}

uint64_t directory_other_bytes(const CacheDirectory *directory)
{
    g_autofree char *catalogs = g_build_filename(directory->cache_directory, "catalogs", NULL);
    FTS *walk = fts_open((char *[]){catalogs, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
    if (!walk)
        return 0;
    uint64_t bytes = 0;
    for (FTSENT *entry; (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F || entry->fts_info == FTS_D)
            bytes += (uint64_t)entry->fts_statp->st_blocks * S_BLKSIZE;
    fts_close(walk);
    return bytes;
}
