#include "ops/shelf.h"

#include "base/error.h"
#include "base/io.h"
#include "catalog/input.h"
#include "write/pack.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/file.h>

#define MAX_IDLE_SECONDS (30 * 24 * 3600)

/* How the catalog was left. Zeros, as from a new or damaged file, only cost a check. */
typedef struct {
    uint64_t generation;
    uint64_t size;
    int64_t mtime;
    uint64_t pack_bytes;
} State;

struct Shelf {
    char *directory;
    Fd use;  /* the directory, under a shared flock: not to be pruned */
    Fd turn; /* the file of the State, under an exclusive one */
    State state;
    char *catalog;
};

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int type G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
    remove(path);
    return 0;
}

static void remove_tree(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static bool take_lock(int fd, int operation)
{
    while (flock(fd, operation) != 0)
        if (errno != EINTR)
            return false;
    return true;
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
        if (fd >= 0 && take_lock(fd, LOCK_EX | LOCK_NB) && is_idle(fd))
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

static bool hold_directory(Shelf *shelf)
{
    for (;;) {
        if (mkdir(shelf->directory, 0700) != 0 && errno != EEXIST)
            return false;
        g_auto(Fd) fd = open_directory(shelf->directory);
        struct stat status;
        if (fd < 0 || !take_lock(fd, LOCK_SH) || fstat(fd, &status) != 0)
            return false;
        /* Else it was pruned while we waited. */
        if (status.st_nlink > 0) {
            shelf->use = g_steal_fd(&fd);
            return futimens(shelf->use, NULL) == 0;
        }
    }
}

static void enter_generation(Shelf *shelf)
{
    g_autofree char *directory =
        g_strdup_printf("%s/%" G_GUINT64_FORMAT, shelf->directory, shelf->state.generation);
    mkdir(directory, 0700); /* the catalog's writer reports a failure */
    g_free(shelf->catalog);
    shelf->catalog = g_build_filename(directory, "index.rowfs", NULL);
}

Shelf *shelf_take(const char *cache_directory, const char *key, GError **error)
{
    g_autofree char *root = find_root(cache_directory, error);
    if (!root)
        return NULL;
    g_autoptr(Shelf) shelf = g_new(Shelf, 1);
    *shelf = (Shelf){g_build_filename(root, key, NULL), .use = -1, .turn = -1};
    if (hold_directory(shelf))
        shelf->turn = openat(shelf->use, "state", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (shelf->turn < 0 || !take_lock(shelf->turn, LOCK_EX)) {
        fail_errno(error, "%s", shelf->directory);
        return NULL;
    }
    if (!read_at(shelf->turn, 0, sizeof shelf->state, &shelf->state))
        shelf->state = (State){0};
    enter_generation(shelf);
    prune(root, key);
    return g_steal_pointer(&shelf);
}

void shelf_free(Shelf *shelf)
{
    if (shelf->turn >= 0)
        close(shelf->turn);
    if (shelf->use >= 0)
        close(shelf->use);
    g_free(shelf->directory);
    g_free(shelf->catalog);
    g_free(shelf);
}

const char *shelf_catalog(const Shelf *shelf)
{
    return shelf->catalog;
}

static State observe(const Shelf *shelf)
{
    g_autofree char *packs = catalog_pack_directory(shelf->catalog);
    State now = {shelf->state.generation, .pack_bytes = packs_size(packs)};
    struct stat status;
    if (stat(shelf->catalog, &status) == 0) {
        now.size = (uint64_t)status.st_size;
        now.mtime = timespec_to_nanos(status.st_mtim);
    }
    return now;
}

static bool passes_check(const char *path)
{
    g_autoptr(Catalog) catalog = catalog_open(path, NULL);
    if (!catalog)
        return false;
    sqlite3_stmt *check = NULL;
    sqlite3_prepare_v2(catalog_db(catalog), "PRAGMA quick_check(1)", -1, &check, NULL);
    bool passed = sqlite3_step(check) == SQLITE_ROW &&
                  g_strcmp0((const char *)sqlite3_column_text(check, 0), "ok") == 0;
    sqlite3_finalize(check);
    return passed;
}

bool shelf_is_sound(const Shelf *shelf)
{
    State now = observe(shelf);
    if (now.pack_bytes < shelf->state.pack_bytes)
        return false;
    /* The check reads the whole file, which one that nothing has touched is spared. */
    return (now.size == shelf->state.size && now.mtime == shelf->state.mtime) ||
           passes_check(shelf->catalog);
}

void shelf_start_afresh(Shelf *shelf)
{
    shelf->state.generation++;
    enter_generation(shelf);
    /* An attempt that was killed; its staged packs may still serve. */
    unlink(shelf->catalog);
}

static void remove_other_generations(const Shelf *shelf)
{
    g_autofree char *current = g_path_get_dirname(shelf->catalog);
    g_autoptr(GDir) entries = g_dir_open(shelf->directory, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(shelf->directory, name, NULL);
        if (g_ascii_isdigit(name[0]) && strcmp(path, current) != 0)
            remove_tree(path);
    }
}

void shelf_settle(Shelf *shelf)
{
    State now = observe(shelf);
    if (!write_all(shelf->turn, &now, sizeof now))
        g_warning("%s: %s", shelf->directory, g_strerror(errno));

    if (take_lock(shelf->use, LOCK_EX | LOCK_NB))
        remove_other_generations(shelf);
    take_lock(shelf->use, LOCK_SH);
    shelf->use = -1; /* left open, and so locked */
}
