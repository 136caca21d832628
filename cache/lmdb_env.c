#include "cache/lmdb_env.h"

#include "base/io.h"
#include "base/lock.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

/* Address space only: space for the index of some 20 TB. */
#define MAP_SIZE (32 * GIB)
#define MAX_READERS 2048

/* A cache line for each reader, and a header. */
#define LOCK_FILE_SIZE (MAX_READERS * 64 + PAGE)

typedef struct {
    Environment environment;
    dev_t device; /* of the lock file */
    ino_t inode;
    unsigned users;
} Shared;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards `all`; innermost */
static GSList *all;                                       /* of Shared */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(MDB_env, mdb_env_close)

static void forget_all(void)
{
    pthread_mutex_init(&mutex, NULL);
    all = NULL;
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_all);
}

uint64_t environment_size(const Environment *environment)
{
    MDB_envinfo info;
    MDB_stat pages;
    mdb_env_info(environment->env, &info);
    mdb_env_stat(environment->env, &pages);
    return (uint64_t)(info.me_last_pgno + 1) * pages.ms_psize;
}

/* LMDB would map it with holes, and to touch one on a full disk raises SIGBUS. */
static bool allocate_lock_file(const char *path)
{
    g_auto(Fd) fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return fd >= 0 && (errno = posix_fallocate(fd, 0, LOCK_FILE_SIZE)) == 0;
}

/* So does a file that is shorter than it says. */
static bool is_whole(const Environment *environment, int fd)
{
    struct stat file;
    return fstat(fd, &file) == 0 && (uint64_t)file.st_size >= environment_size(environment);
}

static int open_databases(Environment *environment, bool is_alone)
{
    unsigned flags = is_alone ? MDB_CREATE : 0;
    g_autoptr(MDB_txn) txn = NULL;
    int status;
    if ((status = mdb_txn_begin(environment->env, NULL, is_alone ? 0 : MDB_RDONLY, &txn)) ||
        (status = mdb_dbi_open(txn, "extents", flags, &environment->extents)) ||
        (status = mdb_dbi_open(txn, "places", flags, &environment->places)) ||
        (status = mdb_dbi_open(txn, "segments", flags, &environment->segments)) ||
        (status = mdb_dbi_open(txn, "totals", flags, &environment->totals)))
        return status;
    return mdb_txn_commit(g_steal_pointer(&txn));
}

/* A process's first read locks its id, which it then keeps. */
static int claim_pid(MDB_env *env)
{
    g_autoptr(MDB_txn) txn = NULL;
    return mdb_txn_begin(env, NULL, MDB_RDONLY, &txn);
}

/* Batch systems limit a job's address space. */
static size_t map_size(void)
{
    struct rlimit limit = {RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &limit);
    return MIN(MAP_SIZE, round_up_to_page(limit.rlim_cur / 16));
}

static int open_afresh(const char *directory, bool is_alone, Environment *environment)
{
    g_autoptr(MDB_env) env = NULL;
    int status = mdb_env_create(&env);
    if (status != 0)
        return status;
    environment->env = env;
    mdb_env_set_mapsize(env, map_size());
    mdb_env_set_maxreaders(env, MAX_READERS);
    mdb_env_set_maxdbs(env, 4);

    int fd;
    if ((status = mdb_env_open(env, directory, MDB_NOSYNC | MDB_NOTLS | MDB_NORDAHEAD, 0600)) ||
        (status = mdb_env_get_fd(env, &fd)))
        return status;
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    status = is_alone && !is_whole(environment, fd) ? MDB_CORRUPTED : claim_pid(env);
    if (status == 0)
        status = open_databases(environment, is_alone);
    if (status == 0)
        env = NULL;
    return status;
}

const Environment *environment_open(const char *directory, bool is_alone, GError **error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);

    g_autofree char *path = g_build_filename(directory, LOCK_FILE_NAME, NULL);
    struct stat file;
    if ((is_alone && !allocate_lock_file(path)) || stat(path, &file) != 0) {
        fail_errno(error, "%s", path);
        return NULL;
    }

    g_autoptr(Lock) held = lock(&mutex);
    for (GSList *link = all; link; link = link->next) {
        Shared *shared = link->data;
        if (shared->device == file.st_dev && shared->inode == file.st_ino) {
            shared->users++;
            return &shared->environment;
        }
    }

    Shared fresh = {.device = file.st_dev, .inode = file.st_ino, .users = 1};
    int status = open_afresh(directory, is_alone, &fresh.environment);
    if (status != 0) {
        /* LMDB's own codes are negative. */
        ErrorCode code = status < 0         ? ERROR_INVALID
                         : status == EAGAIN ? ERROR_PID_TAKEN
                                            : ERROR_FAILED;
        fail(error, code, "%s: %s", directory, mdb_strerror(status));
        return NULL;
    }
    all = g_slist_prepend(all, g_memdup2(&fresh, sizeof fresh));
    return all->data;
}

void environment_close(const Environment *environment)
{
    Shared *shared = (Shared *)environment;
    g_autoptr(Lock) held = lock(&mutex);
    if (--shared->users > 0)
        return;
    mdb_env_close(environment->env);
    all = g_slist_remove(all, shared);
    g_free(shared);
}
