/* part_store.c - names, locks and deletes the files of parts. */
#include "import/part/part_store.h"

#include "base/error.h"
#include "base/io.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#define STORE_PREFIX "parts-"
#define NEW_SUFFIX ".new"
#define KEPT_SUFFIX ".part"
#define PIECE (256 * KIB)
#define MAX_STORES_OF_A_NAME 10000

struct PartStore {
    char *pack_directory, *directory;
    Fd fd; /* of the directory, under an exclusive flock */
};

typedef struct {
    uint64_t part_size, has_pack;
} Trailer;

/* Returns -1 on failure. ENOENT includes a directory that its last owner has just removed. */
static int lock_directory(const char *path)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat locked, named;
    if (fd < 0 || !lock_file(fd, LOCK_EX | LOCK_NB) || fstat(fd, &locked) != 0 ||
        stat(path, &named) != 0)
        return -1;
    errno = locked.st_uid == geteuid() ? ENOENT : EWOULDBLOCK;
    return locked.st_ino == named.st_ino && locked.st_uid == geteuid() ? g_steal_fd(&fd) : -1;
}

PartStore *part_store_open(const char *pack_directory, const char *name, GError **error)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA1, name, -1);
    for (unsigned number = 0;; number++) {
        g_autofree char *path =
            g_strdup_printf("%s/" STORE_PREFIX "%.16s-%u", pack_directory, hash, number);
        if (mkdir(pack_directory, 0777) != 0 && errno != EEXIST)
            break;
        int fd = mkdir(path, 0777) == 0 || errno == EEXIST ? lock_directory(path) : -1;
        if (fd >= 0)
            return g_memdup2(&(PartStore){g_strdup(pack_directory), g_steal_pointer(&path), fd},
                             sizeof(PartStore));
        /* Any writer removes the pack directory if it finds that empty. */
        if ((errno != EWOULDBLOCK && errno != ENOENT) || number == MAX_STORES_OF_A_NAME)
            break;
    }
    fail_errno(error, "%s", pack_directory);
    return NULL;
}

static void delete_files(const char *directory, const char *suffix)
{
    g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        if (g_str_has_suffix(name, suffix))
            unlink(path);
    }
}

void part_store_clear(PartStore *store)
{
    delete_files(store->directory, "");
}

void part_store_free(PartStore *store)
{
    delete_files(store->directory, NEW_SUFFIX);
    if (rmdir(store->directory) == 0)
        rmdir(store->pack_directory); /* only if it is empty */
    close(store->fd);
    g_free(store->pack_directory);
    g_free(store->directory);
    g_free(store);
}

void part_stores_sweep(const char *pack_directory, int64_t seconds)
{
    g_autoptr(GDir) entries = g_dir_open(pack_directory, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (!g_str_has_prefix(name, STORE_PREFIX))
            continue;
        g_autofree char *path = g_build_filename(pack_directory, name, NULL);
        struct stat status;
        bool is_old = lstat(path, &status) == 0 && status.st_mtime <= time(NULL) - seconds;
        g_auto(Fd) fd = is_old || seconds == 0 ? lock_directory(path) : -1;
        if (fd >= 0) {
            delete_files(path, "");
            rmdir(path);
        }
    }
}

const char *part_store_directory(const PartStore *store)
{
    return store->directory;
}

const char *part_store_pack_directory(const PartStore *store)
{
    return store->pack_directory;
}

char *part_store_stage(const PartStore *store, const char *key)
{
    return g_build_filename(strrchr(store->directory, '/') + 1, key, NULL);
}

void stored_part_clear(StoredPart *part)
{
    g_clear_pointer(&part->path, g_free);
    g_clear_pointer(&part->pack, pack_free);
}

Spool *stored_part_open(const StoredPart *part, GError **error)
{
    return spool_open(part->path, part->size, error);
}

static char *file_path(const char *directory, const char *key, const char *suffix)
{
    return g_strconcat(directory, "/", key, suffix, NULL);
}

Spool *part_store_create(PartStore *store, const char *key, StoredPart *part, GError **error)
{
    part->path = file_path(store->directory, key, NEW_SUFFIX);
    return spool_create(part->path, error);
}

/* So that the checksum also fails under another key, or beside any pack but the part's own. */
static uint64_t checksum_seed(const char *key, const Pack *pack)
{
    return g_str_hash(key) ^ (pack ? pack_object(pack)->key.high : 0);
}

bool part_store_keep(PartStore *store, const char *key, Spool *rows, StoredPart *part,
                     GError **error)
{
    g_free(part->path);
    part->path = file_path(store->directory, key, KEPT_SUFFIX);
    if (!spool_save(rows, part->path, checksum_seed(key, part->pack), error))
        return false;
    if (part->pack)
        pack_keep(part->pack);
    return true;
}

bool part_store_find(PartStore *store, const char *key, StoredPart *part)
{
    g_autofree char *path = file_path(store->directory, key, KEPT_SUFFIX);
    g_autofree char *stage = part_store_stage(store, key);
    g_autoptr(Pack) pack = pack_find(store->pack_directory, stage);
    g_autoptr(Spool) rows = spool_load(path, checksum_seed(key, pack));
    if (!rows)
        return false;
    if (pack)
        pack_keep(pack);
    *part = (StoredPart){g_steal_pointer(&path), spool_size(rows), g_steal_pointer(&pack)};
    return true;
}

static bool append_pack(Spool *file, const Pack *pack, GError **error)
{
    uint64_t size = pack_object(pack)->size;
    g_autofree uint8_t *bytes = g_malloc(PIECE);
    g_auto(Fd) fd = open(pack_staged_path(pack), O_RDONLY | O_CLOEXEC);
    for (uint64_t offset = PACK_FIRST_OFFSET; offset < size; offset += PIECE) {
        size_t count = MIN(PIECE, size - offset);
        if (fd < 0 || !read_at(fd, offset, count, bytes))
            return fail_errno(error, "%s", pack_staged_path(pack));
        if (!spool_append(file, bytes, count, error))
            return false;
    }
    return true;
}

bool part_export(const char *directory, const char *key, Spool *rows, const StoredPart *part,
                 GError **error)
{
    g_autofree char *path = file_path(directory, key, KEPT_SUFFIX);
    Trailer trailer = {part->size, part->pack != NULL};
    return (!part->pack || append_pack(rows, part->pack, error)) &&
           spool_append(rows, &trailer, sizeof trailer, error) && spool_finish(rows, error) &&
           spool_save(rows, path, checksum_seed(key, NULL), error);
}

/* `end` gets where the trailer starts. */
static bool read_trailer(Spool *file, Trailer *trailer, uint64_t *end)
{
    if (spool_size(file) < sizeof *trailer)
        return false;
    *end = spool_size(file) - sizeof *trailer;
    const uint8_t *bytes = spool_view(file, *end, sizeof *trailer, NULL);
    if (bytes)
        memcpy(trailer, bytes, sizeof *trailer);
    return bytes && trailer->part_size <= *end;
}

/* Appends a range of `file` to `pack`, or to `rows` if that is NULL. */
static bool copy_range(Spool *file, uint64_t offset, uint64_t end, Spool *rows, Pack *pack,
                       GError **error)
{
    for (; offset < end; offset += PIECE) {
        size_t count = MIN(PIECE, end - offset);
        const uint8_t *bytes = spool_view(file, offset, count, error);
        if (!bytes || !(pack ? pack_append(pack, bytes, count, error)
                             : spool_append(rows, bytes, count, error)))
            return false;
    }
    return pack ? pack_finish(pack, error) : spool_finish(rows, error);
}

bool part_store_import(PartStore *store, const char *directory, const char *key, StoredPart *part,
                       GError **error)
{
    g_autofree char *path = file_path(directory, key, KEPT_SUFFIX);
    g_autoptr(Spool) file = spool_load(path, checksum_seed(key, NULL));
    Trailer trailer;
    uint64_t end;
    if (!file || !read_trailer(file, &trailer, &end))
        return true;

    part->size = trailer.part_size;
    g_autoptr(Spool) rows = part_store_create(store, key, part, error);
    if (!rows || !copy_range(file, 0, part->size, rows, NULL, error))
        return false;
    if (!trailer.has_pack)
        return true;
    /* The pack gets an id of its own, since the same part may go into a catalog twice. */
    g_autofree char *stage = part_store_stage(store, key);
    part->pack = pack_new(store->pack_directory, stage, error);
    return part->pack && copy_range(file, part->size, end, NULL, part->pack, error);
}
