#include "ops/cached_catalog.h"

#include "base/error.h"
#include "base/io.h"
#include "base/lock.h"
#include "base/units.h"
#include "catalog/db/records.h"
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
    uint64_t seal; /* of the above */
} State;

struct CachedCatalog {
    char *directory;
    Fd use;  /* the directory, under a shared flock: not to be pruned */
    Fd turn; /* the file of the State, under an exclusive one */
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

static bool hold_directory(CachedCatalog *shelf)
{
    for (;;) {
        if (mkdir(shelf->directory, 0700) != 0 && errno != EEXIST)
            return false;
        g_auto(Fd) fd = open_directory(shelf->directory);
        struct stat status;
        if (fd < 0 || !lock_file(fd, LOCK_SH) || fstat(fd, &status) != 0)
            return false;
        /* Else it was pruned while we waited. */
        if (status.st_nlink > 0) {
            shelf->use = g_steal_fd(&fd);
            return futimens(shelf->use, NULL) == 0;
        }
    }
}

static void enter_generation(CachedCatalog *shelf)
{
    g_autofree char *directory =
        g_strdup_printf("%s/%" G_GUINT64_FORMAT, shelf->directory, shelf->state.generation);
    mkdir(directory, 0700); /* the catalog's writer reports a failure */
    g_free(shelf->catalog);
    shelf->catalog = g_build_filename(directory, "index.rowfs", NULL);
}

static uint64_t seal_of(const State *state)
{
    return XXH3_64bits(state, offsetof(State, seal));
}

CachedCatalog *cached_catalog_take(const char *cache_directory, const char *key, GError **error)
{
    g_autofree char *root = find_root(cache_directory, error);
    if (!root)
        return NULL;
    g_autoptr(CachedCatalog) shelf = g_new(CachedCatalog, 1);
    *shelf = (CachedCatalog){g_build_filename(root, key, NULL), .use = -1, .turn = -1};
    if (hold_directory(shelf))
        shelf->turn = openat(shelf->use, "state", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (shelf->turn < 0 || !lock_file(shelf->turn, LOCK_EX)) {
        fail_errno(error, "%s", shelf->directory);
        return NULL;
    }
    if (!read_at(shelf->turn, 0, sizeof shelf->state, &shelf->state) ||
        shelf->state.seal != seal_of(&shelf->state))
        shelf->state = (State){};
    enter_generation(shelf);
    prune(root, key);
    return g_steal_pointer(&shelf);
}

void cached_catalog_free(CachedCatalog *shelf)
{
    if (shelf->turn >= 0)
        close(shelf->turn);
    if (shelf->use >= 0)
        close(shelf->use);
    g_free(shelf->directory);
    g_free(shelf->catalog);
    g_free(shelf);
}

const char *cached_catalog_path(const CachedCatalog *shelf)
{
    return shelf->catalog;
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
    g_auto(Query) query =
        query_start(catalog, "SELECT " OBJECT_SELECTION " FROM rowfs_objects WHERE managed", NULL);
    while (query_next(&query)) {
        g_autoptr(Object) pack = object_from_query(&query, 0);
        struct stat status;
        if (uri_is_local(pack->uri) &&
            (stat(pack->uri, &status) != 0 || (uint64_t)status.st_size != pack->size ||
             timespec_to_nanos(status.st_mtim) != pack->mtime))
            return false;
    }
    return query_ok(&query, NULL);
}

static bool passes_check(Catalog *catalog)
{
    g_auto(Query) query = query_start(catalog, "PRAGMA quick_check(1)", NULL);
    return query_next(&query) && g_strcmp0(query_text(&query, 0), "ok") == 0;
}

bool cached_catalog_is_sound(const CachedCatalog *shelf)
{
    const State *state = &shelf->state;
    int64_t ctime = ctime_of(shelf->catalog);
    if (state->commit == 0)
        return ctime == 0;
    g_autoptr(Catalog) catalog = catalog_open(shelf->catalog, NULL);
    if (!catalog)
        return false;

    /* Both checks read the whole file, which one that nothing has touched is spared. After a
     * commit that this shelf has not seen, as by --refresh, there is no checksum to go by. */
    bool is_whole = ctime == state->ctime || (catalog_commit(catalog) > state->commit
                                                  ? passes_check(catalog)
                                                  : checksum_of(catalog) == state->checksum);
    return is_whole && packs_are_untouched(catalog);
}

void cached_catalog_start_afresh(CachedCatalog *shelf)
{
    shelf->state = (State){shelf->state.generation + 1};
    enter_generation(shelf);
    /* An attempt that was killed; its staged packs may still serve. */
    unlink(shelf->catalog);
}

static void remove_other_generations(const CachedCatalog *shelf)
{
    g_autofree char *current = g_path_get_dirname(shelf->catalog);
    g_autoptr(GDir) entries = g_dir_open(shelf->directory, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(shelf->directory, name, NULL);
        if (g_ascii_isdigit(name[0]) && strcmp(path, current) != 0)
            remove_tree(path);
    }
}

/* A program may open a catalog again and again, but needs only one descriptor to keep it in use. */
static bool is_first_use(const CachedCatalog *shelf)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards `used`; innermost */
    static GHashTable *used;
    struct stat status = {};
    fstat(shelf->use, &status);
    g_autoptr(Lock) held = lock(&mutex);
    if (!used)
        used = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return g_hash_table_add(
        used, g_strdup_printf("%ju %ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino));
}

void cached_catalog_settle(CachedCatalog *shelf)
{
    State *state = &shelf->state;
    state->ctime = ctime_of(shelf->catalog);
    g_autoptr(Catalog) catalog = catalog_open(shelf->catalog, NULL);
    if (catalog && catalog_commit(catalog) != state->commit) {
        state->commit = catalog_commit(catalog);
        state->checksum = checksum_of(catalog);
    }
    state->seal = seal_of(state);
    if (!write_all(shelf->turn, state, sizeof *state))
        g_warning("%s: %s", shelf->directory, g_strerror(errno));

    if (lock_file(shelf->use, LOCK_EX | LOCK_NB))
        remove_other_generations(shelf);
    lock_file(shelf->use, LOCK_SH);
    if (is_first_use(shelf))
        shelf->use = -1; /* left open, and so locked */
}
