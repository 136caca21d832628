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
#define HOME_NAME "extents-2"
#define STATE_NAME "state"

/* How long another process may hold a lock with nothing to show for it. */
#define PATIENCE (5 * SECOND)
#define POLL_EVERY MILLISECOND

/* A later write to the index than this is not taken for a killed process's. */
#define LONGEST_TURN_SECONDS 3

/* Containers that share a cache directory and have equal process ids need an index each. */
#define MAX_INDEXES 256

struct CacheDirectory {
    char *cache_directory;
    char *path;
    int fd; /* carries a shared flock while this process is inside */
    Index *index;

    /* Its flock is the turn to change the index, and its mtime the end of the last turn. */
    int state;
};

static char *state_while_open(void)
{
    g_autofree char *boot = NULL;
    g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL);
    return g_strconcat("open since boot ", boot, NULL);
}

static char *state_when_sealed(const CacheDirectory *home)
{
    g_auto(Fd) fd = openat(home->fd, INDEX_FILE_NAME, O_RDONLY | O_CLOEXEC);
    g_autofree uint8_t *buffer = g_malloc(MIB);
    uint64_t sum = 0;
    for (ssize_t count; fd >= 0 && (count = read(fd, buffer, MIB)) > 0;)
        sum = XXH3_64bits_withSeed(buffer, count, sum);
    return g_strdup_printf("sealed %016" PRIx64 "\n", sum);
}

/* A state that fails to be written costs the cache's contents, and nothing else. */
static void set_state(const CacheDirectory *home, const char *state)
{
    size_t length = strlen(state);
    if (pwrite(home->state, state, length, 0) != (ssize_t)length ||
        ftruncate(home->state, (off_t)length) != 0)
        g_debug("%s: %s", home->path, g_strerror(errno));
}

/* Whether nothing has written to the index since the last turn. */
static bool is_untouched(const CacheDirectory *home)
{
    struct stat state, index;
    return fstatat(home->fd, STATE_NAME, &state, 0) == 0 &&
           fstatat(home->fd, INDEX_FILE_NAME, &index, 0) == 0 &&
           timespec_to_nanos(index.st_mtim) <= timespec_to_nanos(state.st_mtim);
}

static bool index_is_fit(const CacheDirectory *home, uint64_t budget)
{
    g_autofree char *path = g_build_filename(home->path, STATE_NAME, NULL);
    g_autofree char *state = NULL;
    struct stat index;
    if (!g_file_get_contents(path, &state, NULL, NULL) ||
        fstatat(home->fd, INDEX_FILE_NAME, &index, 0) != 0 ||
        (budget > 0 && (uint64_t)index.st_size > budget / 2))
        return false;

    g_autofree char *open = state_while_open();
    if (g_str_equal(state, open))
        return is_untouched(home);
    g_autofree char *sealed = state_when_sealed(home);
    return g_str_equal(state, sealed);
}

static void empty(const CacheDirectory *home)
{
    g_autoptr(GDir) directory = g_dir_open(home->path, 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));)
        unlinkat(home->fd, name, 0);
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

/* The lock is exclusive if no one else is inside. */
static bool lock_directory(const CacheDirectory *home, bool *is_alone, GError **error)
{
    int64_t deadline = g_get_monotonic_time() + PATIENCE;
    while (!(*is_alone = flock(home->fd, LOCK_EX | LOCK_NB) == 0) &&
           flock(home->fd, LOCK_SH | LOCK_NB) != 0) {
        if (g_get_monotonic_time() > deadline)
            return fail_errno(error, "%s: cannot lock it", home->path);
        g_usleep(POLL_EVERY);
    }
    return true;
}

/* Only a process that is alone makes files, so all who are inside have the same ones open. */
static bool open_index(CacheDirectory *home, bool is_alone, uint64_t budget, GError **error)
{
    if (!is_alone && !directory_is_intact(home))
        return fail(error, ERROR_UNAVAILABLE, "%s: was deleted while in use", home->path);
    if (is_alone && !index_is_fit(home, budget))
        empty(home);

    GError *failure = NULL;
    home->index = index_open(home->path, is_alone, &failure);
    if (is_alone && error_is(failure, ERROR_INVALID)) {
        g_clear_error(&failure);
        empty(home);
        home->index = index_open(home->path, true, &failure);
    }
    if (failure)
        g_propagate_error(error, failure);
    return home->index != NULL;
}

static CacheDirectory *enter_numbered(const char *cache_directory, unsigned number, uint64_t budget,
                                      GError **error)
{
    g_autofree char *path = number == 0
                                ? g_build_filename(cache_directory, HOME_NAME, NULL)
                                : g_strdup_printf("%s/" HOME_NAME ".%u", cache_directory, number);
    int fd = open_private_directory(path, error);
    if (fd < 0)
        return NULL;

    g_autoptr(CacheDirectory) home = shared_new(sizeof(CacheDirectory));
    *home = (CacheDirectory){g_strdup(cache_directory), g_steal_pointer(&path), fd, .state = -1};
    bool is_alone;
    if (!lock_directory(home, &is_alone, error) || !open_index(home, is_alone, budget, error))
        return NULL;
    home->state = openat(fd, STATE_NAME, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (home->state < 0) {
        fail_errno(error, "%s", home->path);
        return NULL;
    }
    g_autofree char *open = state_while_open();
    set_state(home, open);
    TEMP_FAILURE_RETRY(flock(fd, LOCK_SH));
    return g_steal_pointer(&home);
}

CacheDirectory *directory_enter(const char *cache_directory, uint64_t budget, GError **error)
{
    if (filesystem_kind_at(cache_directory) == FILESYSTEM_SHARED) {
        fail(error, ERROR_UNSUPPORTED, "%s: is not on a filesystem that is known to be local",
             cache_directory);
        return NULL;
    }
    for (unsigned number = 0;; number++) {
        GError *failure = NULL;
        CacheDirectory *home = enter_numbered(cache_directory, number, budget, &failure);
        if (home)
            return home;
        if (!error_is(failure, ERROR_PID_TAKEN) || number + 1 == MAX_INDEXES) {
            g_propagate_error(error, failure);
            return NULL;
        }
        g_error_free(failure);
    }
}

static void leave(void *data)
{
    CacheDirectory *home = data;
    g_clear_pointer(&home->index, index_close);
    if (home->state >= 0) {
        if (flock(home->fd, LOCK_EX | LOCK_NB) == 0 && is_untouched(home)) {
            g_autofree char *sealed = state_when_sealed(home);
            set_state(home, sealed);
        }
        close(home->state);
    }
    /* Closing alone would leave the lock with any child that was forked meanwhile. */
    flock(home->fd, LOCK_UN);
    close(home->fd);
    g_free(home->cache_directory);
    g_free(home->path);
}

CacheDirectory *directory_ref(CacheDirectory *home)
{
    return shared_ref(home);
}

void directory_unref(CacheDirectory *home)
{
    shared_unref(home, leave);
}

bool directory_is_intact(const CacheDirectory *home)
{
    static const char *const names[] = {INDEX_FILE_NAME, LOCK_FILE_NAME, STATE_NAME};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (faccessat(home->fd, names[i], F_OK, 0) != 0)
            return false;
    return true;
}

/* LMDB's own lock would be waited for without end. */
bool directory_take_turn(CacheDirectory *home, GError **error)
{
    uint64_t seen = UINT64_MAX;
    for (int64_t deadline = 0; flock(home->state, LOCK_EX | LOCK_NB) != 0; g_usleep(POLL_EVERY)) {
        uint64_t version = index_version(home->index);
        if (version != seen)
            deadline = g_get_monotonic_time() + PATIENCE;
        else if (g_get_monotonic_time() > deadline)
            return fail(error, ERROR_UNAVAILABLE, "%s: another process has stalled in a write",
                        home->path);
        seen = version;
    }
    /* The index survives a kill within the turn, so the turn's end is put off until it comes. */
    futimens(home->state,
             (struct timespec[]){{.tv_nsec = UTIME_OMIT}, {time(NULL) + LONGEST_TURN_SECONDS}});
    return true;
}

void directory_end_turn(CacheDirectory *home)
{
    futimens(home->state, NULL);
    flock(home->state, LOCK_UN);
}

Index *directory_index(const CacheDirectory *home)
{
    return home->index;
}

const char *directory_path(const CacheDirectory *home)
{
    return home->path;
}

int directory_fd(const CacheDirectory *home)
{
    return home->fd;
}

uint64_t directory_other_bytes(const CacheDirectory *home)
{
    g_autofree char *catalogs = g_build_filename(home->cache_directory, "catalogs", NULL);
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
