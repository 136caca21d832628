#include "ops/index/resume.h"

#include "base/io.h"

#define MAX_AGE_SECONDS (7 * 24 * 3600)

/* Beside a part lies a symbolic link to its pack, for whoever prunes the part. */
#define LINK_SUFFIX ".link"

static char *parts_directory(const char *cache_directory)
{
    return g_build_filename(cache_directory, "parts", NULL);
}

static char *part_path(const char *cache_directory, const char *key, const char *suffix)
{
    g_autofree char *directory = parts_directory(cache_directory);
    return g_strconcat(directory, "/", key, suffix, NULL);
}

/* So the part's checksum also fails under another key, or beside any pack but its own. */
static uint64_t checksum_seed(const char *key, const Pack *pack)
{
    return g_str_hash(key) ^ (pack ? pack_object(pack)->key.high : 0);
}

void resume_keep(const char *cache_directory, const char *key, Spool *part, Pack *pack)
{
    g_autofree char *directory = parts_directory(cache_directory);
    g_autofree char *path = part_path(cache_directory, key, "");
    if (g_mkdir_with_parents(directory, 0700) != 0 ||
        !spool_save(part, path, checksum_seed(key, pack)) || !pack)
        return;
    g_autofree char *link = part_path(cache_directory, key, LINK_SUFFIX);
    unlink(link);
    if (symlink(pack_staged_path(pack), link) == 0)
        pack_keep(pack);
}

Spool *resume_find(const char *cache_directory, const char *key, const char *pack_directory,
                   Pack **pack)
{
    g_autofree char *path = part_path(cache_directory, key, "");
    g_autoptr(Pack) found = pack_find(pack_directory, key);
    Spool *part = spool_load(path, checksum_seed(key, found));
    if (part && found) {
        pack_keep(found);
        *pack = g_steal_pointer(&found);
    }
    return part;
}

void resume_forget(const char *cache_directory, const char *key)
{
    g_autofree char *path = part_path(cache_directory, key, "");
    g_autofree char *link = part_path(cache_directory, key, LINK_SUFFIX);
    unlink(path);
    unlink(link);
}

static void delete_linked_pack(const char *link)
{
    g_autofree char *pack = g_file_read_link(link, NULL);
    if (pack && g_str_has_suffix(pack, PACK_STAGED_SUFFIX) && unlink(pack) == 0) {
        g_autofree char *directory = g_path_get_dirname(pack);
        rmdir(directory);
    }
}

void resume_prune(const char *cache_directory)
{
    g_autofree char *directory = parts_directory(cache_directory);
    g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
    time_t oldest = time(NULL) - MAX_AGE_SECONDS;
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        struct stat status;
        if (lstat(path, &status) == 0 && status.st_mtime < oldest && status.st_uid == geteuid()) {
            delete_linked_pack(path);
            unlink(path);
        }
    }
}
