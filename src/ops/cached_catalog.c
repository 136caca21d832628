/* cached_catalog.c - locks, checks and prunes the directories of cached catalogs. */
#include "ops/cached_catalog.h"

#include "base/error.h"
#include "base/io.h"
#include "base/lock.h"
#include "base/units.h"
#include "catalog/db/query.h"
#include "catalog/provenance/object_info.h"
#include "catalog/sql/functions.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/file.h>
#include <xxhash.h>

#define MAX_IDLE_SECONDS (30 * 24 * 3600)

/* What SQLite changes at each opening for writing. */
#define SQLITE_HEADER_SIZE 100

/* How the catalog was left. All zeros for a new or damaged file. */
typedef struct {
    uint64_t generation;
    int64_t commit;
    int64_t ctime;
    uint64_t checksum;
    uint64_t own_checksum; /* of the members above */
} State;

struct CachedCatalog {
    char *directory;
    Fd directory_fd; /* under a shared flock, which keeps others from pruning it */
    Fd state_fd;     /* under an exclusive flock, which admits one process at a time */
    State state;
    char *catalog;
};

char *cached_catalog_key(Store *store, const char *purpose, const char *const *uris)
{
    g_autoptr(GString) text = g_string_new(purpose);
    for (; *uris; uris++) {
        g_string_append(g_string_append_c(text, '\0'), *uris);
        g_string_append(g_string_append_c(text, '\0'), store_endpoint(store, *uris));
    }
    return g_compute_checksum_for_data(G_CHECKSUM_SHA1, (const uint8_t *)text->str, text->len);
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    remove(path);
    return 0;
}

static void remove_tree(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static int open_directory(const char *path)
{
    return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static bool is_idle(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_mtime < time(NULL) - MAX_IDLE_SECONDS;
}

static void prune(const char *root, const char *own_key)
{
    g_autoptr(GDir) entries = g_dir_open(root, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        size_t length = strlen(own_key);
        if (strlen(name) != length || strspn(name, "0123456789abcdef") != length)
            continue;
        g_autofree char *path = g_build_filename(root, name, NULL);
        g_auto(Fd) fd = open_directory(path);
        if (fd >= 0 && lock_file(fd, LOCK_EX | LOCK_NB) && is_idle(fd))
            remove_tree(path);
    }
}

/* A catalog says which files a mount reads, so nobody else may be able to put one here. */
static bool make_private(const char *path)
{
    struct stat status;
    if (g_mkdir_with_parents(path, 0700) != 0 || lstat(path, &status) != 0)
        return false;
    errno = EACCES;
    return S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           ((status.st_mode & 0777) == 0700 || chmod(path, 0700) == 0) && access(path, W_OK) == 0;
}

static char *find_root(const char *cache_directory, GError **error)
{
    g_autofree char *usual = g_build_filename(cache_directory, "catalogs", NULL);
    if (make_private(usual))
        return g_steal_pointer(&usual);
    int cause = errno;
    g_autofree char *spare = g_strdup_printf("%s/rowfs-catalogs-%u", g_get_tmp_dir(), geteuid());
    if (make_private(spare)) {
        g_message("%s: %s; keeping the index in %s", usual, g_strerror(cause), spare);
        return g_steal_pointer(&spare);
    }
    errno = cause;
    fail_errno(error, "%s", usual);
    return NULL;
}

static bool hold_directory(CachedCatalog *cached)
{
    for (;;) {
        if (mkdir(cached->directory, 0700) != 0 && errno != EEXIST)
            return false;
        g_auto(Fd) fd = open_directory(cached->directory);
        struct stat status;
        if (fd < 0 || !lock_file(fd, LOCK_SH) || fstat(fd, &status) != 0)
            return false;
        /* A directory with no link was pruned while this process waited for the lock. */
        if (status.st_nlink > 0) {
            cached->directory_fd = g_steal_fd(&fd);
            return futimens(cached->directory_fd, NULL) == 0;
        }
    }
}

static void enter_generation(CachedCatalog *cached)
{
    g_autofree char *directory =
        g_strdup_printf("%s/%" G_GUINT64_FORMAT, cached->directory, cached->state.generation);
    mkdir(directory, 0700); /* the catalog's writer reports a failure */
    g_free(cached->catalog);
    cached->catalog = g_build_filename(directory, "index.rowfs", NULL);
}

static uint64_t checksum_of_state(const State *state)
{
    return XXH3_64bits(state, offsetof(State, own_checksum));
}

CachedCatalog *cached_catalog_take(const char *cache_directory, const char *key, GError **error)
{
    g_autofree char *root = find_root(cache_directory, error);
    if (!root)
        return NULL;
    g_autoptr(CachedCatalog) cached = g_new(CachedCatalog, 1);
    *cached =
        (CachedCatalog){g_build_filename(root, key, NULL), .directory_fd = -1, .state_fd = -1};
    if (hold_directory(cached))
        cached->state_fd =
            openat(cached->directory_fd, "state", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (cached->state_fd < 0 || !lock_file(cached->state_fd, LOCK_EX)) {
        fail_errno(error, "%s", cached->directory);
        return NULL;
    }
    if (!read_at(cached->state_fd, 0, sizeof cached->state, &cached->state) ||
        cached->state.own_checksum != checksum_of_state(&cached->state))
        cached->state = (State){};
    enter_generation(cached);
    prune(root, key);
    return g_steal_pointer(&cached);
}

void cached_catalog_free(CachedCatalog *cached)
{
    if (cached->state_fd >= 0)
        close(cached->state_fd);
    if (cached->directory_fd >= 0)
        close(cached->directory_fd);
    g_free(cached->directory);
    g_free(cached->catalog);
    g_free(cached);
}

const char *cached_catalog_path(const CachedCatalog *cached)
{
    return cached->catalog;
}

static int64_t ctime_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? timespec_to_nanos(status.st_ctim) : 0;
}

/* Through SQLite's own descriptor: to close another would drop this process's locks. */
static uint64_t checksum_of(Catalog *catalog)
{
    sqlite3_file *file;
    sqlite3_file_control(catalog_db(catalog), "main", SQLITE_FCNTL_FILE_POINTER, &file);
    const int step = 64 * KIB;
    g_autofree uint8_t *buffer = g_malloc0(step);
    uint64_t sum = 0;
    /* The last read is short, and filled with zeros. */
    for (int64_t at = SQLITE_HEADER_SIZE, status = SQLITE_OK; status == SQLITE_OK; at += step) {
        status = file->pMethods->xRead(file, buffer, step, at);
        sum = XXH3_64bits_withSeed(buffer, step, sum);
    }
    return sum;
}

static bool packs_are_untouched(Catalog *catalog)
{
    g_autoptr(GPtrArray) packs = catalog_packs(catalog, NULL);
    for (guint i = 0; packs && i < packs->len; i++) {
        const Object *pack = packs->pdata[i];
        struct stat status;
        if (uri_is_local(pack->uri) &&
            (stat(pack->uri, &status) != 0 || (uint64_t)status.st_size != pack->size ||
             timespec_to_nanos(status.st_mtim) != pack->mtime))
            return false;
    }
    return packs != NULL;
}

static bool passes_check(Catalog *catalog)
{
    g_auto(Query) query = query_start(catalog, "PRAGMA quick_check(1)", NULL);
    return query_next(&query) && g_strcmp0(query_text(&query, 0), "ok") == 0;
}

bool cached_catalog_is_sound(const CachedCatalog *cached)
{
    const State *state = &cached->state;
    int64_t ctime = ctime_of(cached->catalog);
    if (state->commit == 0)
        return ctime == 0;
    g_autoptr(Catalog) catalog = catalog_open(cached->catalog, NULL);
    if (!catalog)
        return false;

    /* Both checks read the whole file, which one that nothing has touched is spared. After a
     * commit that the state has not recorded, as by --refresh, there is no checksum to go by. */
    bool is_whole = ctime == state->ctime || (catalog_commit(catalog) > state->commit
                                                  ? passes_check(catalog)
                                                  : checksum_of(catalog) == state->checksum);
    return is_whole && packs_are_untouched(catalog);
}

void cached_catalog_start_afresh(CachedCatalog *cached)
{
    cached->state = (State){cached->state.generation + 1};
    enter_generation(cached);
    /* An earlier attempt may have been killed here. The parts that it kept may still serve. */
    unlink(cached->catalog);
}

static void remove_other_generations(const CachedCatalog *cached)
{
    g_autofree char *current = g_path_get_dirname(cached->catalog);
    g_autoptr(GDir) entries = g_dir_open(cached->directory, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(cached->directory, name, NULL);
        if (g_ascii_isdigit(name[0]) && strcmp(path, current) != 0)
            remove_tree(path);
    }
}

/* A program may open a catalog again and again, but needs only one descriptor to keep it in use. */
static bool is_first_use(const CachedCatalog *cached)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards `used`; innermost */
    static GHashTable *used;
    struct stat status = {};
    fstat(cached->directory_fd, &status);
    g_autoptr(Lock) held = lock(&mutex);
    if (!used)
        used = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return g_hash_table_add(
        used, g_strdup_printf("%ju %ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino));
}

void cached_catalog_settle(CachedCatalog *cached)
{
    State *state = &cached->state;
    state->ctime = ctime_of(cached->catalog);
    g_autoptr(Catalog) catalog = catalog_open(cached->catalog, NULL);
    if (catalog && catalog_commit(catalog) != state->commit) {
        state->commit = catalog_commit(catalog);
        state->checksum = checksum_of(catalog);
    }
    state->own_checksum = checksum_of_state(state);
    if (!write_all(cached->state_fd, state, sizeof *state))
        g_warning("%s: %s", cached->directory, g_strerror(errno));

    if (lock_file(cached->directory_fd, LOCK_EX | LOCK_NB))
        remove_other_generations(cached);
    lock_file(cached->directory_fd, LOCK_SH);
    if (is_first_use(cached))
        cached->directory_fd = -1; /* left open, and so locked */
}
