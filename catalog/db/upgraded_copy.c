/* The upgraded copy through which a catalog of format 1 is read. Each catalog has a directory of
 * its own for it, in which the copy is named for the state of the original. */
#include "catalog/db/upgrade.h"

#include "base/io.h"
#include "catalog/db/connection.h"
#include "catalog/db/format.h"
#include "catalog/db/query.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>

#define KEEP_UNUSED_SECONDS (7 * 24 * 3600)

static char *directory_for(const char *path)
{
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, path, -1);
    return g_build_filename(g_get_user_cache_dir(), "rowfs-upgraded", name, NULL);
}

static void empty_directory(const char *path)
{
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        g_autofree char *file = g_build_filename(path, name, NULL);
        unlink(file);
    }
}

void upgrade_remove_copy(const char *path)
{
    g_autofree char *directory = directory_for(path);
    empty_directory(directory);
    rmdir(directory);
}

/* Their catalogs may have been moved or deleted. A directory's mtime tells when it was last used.
 */
static void remove_unused_copies(const char *parent)
{
    g_autoptr(GDir) all = g_dir_open(parent, 0, NULL);
    for (const char *name; all && (name = g_dir_read_name(all));) {
        g_autofree char *directory = g_build_filename(parent, name, NULL);
        struct stat status;
        if (lstat(directory, &status) == 0 && S_ISDIR(status.st_mode) &&
            status.st_mtime < time(NULL) - KEEP_UNUSED_SECONDS) {
            empty_directory(directory);
            rmdir(directory);
        }
    }
}

/* A commit that is still in the write-ahead log has not changed the file's times. */
static char *name_state(Catalog *original, GError **error)
{
    struct stat status;
    int64_t time;
    if (stat(original->path, &status) != 0) {
        fail_errno(error, "%s", original->path);
        return NULL;
    }
    if (!query_one(original, "SELECT time FROM rowfs_commits WHERE id = ?1", NULL, &time, error))
        return NULL;
    return g_strdup_printf("%d-%" PRId64 "-%" PRId64, FORMAT_CURRENT, time,
                           timespec_to_nanos(status.st_ctim));
}

/* Errors name the original, which is what the user knows. */
static Catalog *open_for(const Catalog *original, const char *path, int flags, GError **error)
{
    Catalog *copy = connection_open(path, flags, error);
    if (copy) {
        g_free(copy->path);
        copy->path = g_strdup(original->path);
    }
    return copy;
}

static bool write_copy(Catalog *original, const char *path, GError **error)
{
    g_autoptr(Catalog) copy =
        open_for(original, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, error);
    return copy && connection_copy(original, copy, error) &&
           query_execute(copy, error, "PRAGMA journal_mode = DELETE") &&
           connection_upgrade(copy, error);
}

/* The lock lets one process make the copy while the others, such as a loader's workers, wait. */
static Catalog *open_in(const char *directory, Catalog *original, const char *name, GError **error)
{
    g_mkdir_with_parents(directory, 0700);
    g_auto(Fd) lock = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0) {
        fail_errno(error, "%s", directory);
        return NULL;
    }
    lock_file(lock, LOCK_EX);

    g_autofree char *path = g_build_filename(directory, name, NULL);
    if (!catalog_is_at(path)) {
        g_autofree char *part = g_strdup_printf("%s.%d", path, getpid());
        empty_directory(directory);
        if (!write_copy(original, part, error) ||
            (rename(part, path) != 0 && !fail_errno(error, "%s", path))) {
            empty_directory(directory);
            return NULL;
        }
    }
    return open_for(original, path, SQLITE_OPEN_READONLY, error);
}

Catalog *upgrade_open_copy(Catalog *original, GError **error)
{
    g_autofree char *name = name_state(original, error);
    if (!name)
        return NULL;
    g_autofree char *kept = directory_for(original->path);
    g_autofree char *parent = g_path_get_dirname(kept);
    utimensat(AT_FDCWD, kept, NULL, 0);
    remove_unused_copies(parent);
    Catalog *copy = open_in(kept, original, name, NULL);
    if (copy)
        return copy;

    /* Where the cache is full or read-only, the copy lasts only as long as the connection. */
    g_autofree char *temporary = g_build_filename(g_get_tmp_dir(), "rowfs-XXXXXX", NULL);
    if (!g_mkdtemp(temporary)) {
        fail_errno(error, "%s has format 1, and its upgraded copy fits neither in %s nor in %s",
                   original->path, g_get_user_cache_dir(), g_get_tmp_dir());
        return NULL;
    }
    copy = open_in(temporary, original, name, error);
    empty_directory(temporary);
    rmdir(temporary);
    return copy;
}
