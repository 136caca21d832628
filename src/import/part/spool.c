/* spool.c - buffers the writes to a file, and reads it back through a window. */
#include "import/part/spool.h"

#include "base/error.h"
#include "base/io.h"
#include "base/units.h"

#include <fcntl.h>
#include <stdio.h>
#include <xxhash.h>

#define MEMORY_LIMIT (256 * KIB)

struct Spool {
    char *path; /* of its file, or of the directory that takes a nameless one */
    Fd fd;      /* -1: all is in memory */
    uint64_t in_file;
    GString *tail;   /* the bytes after those */
    GString *window; /* those of the file from `window_offset` on that were read last */
    uint64_t window_offset;
};

Spool *spool_new(const char *directory)
{
    Spool *spool = g_new(Spool, 1);
    *spool = (Spool){
        .path = g_strdup(directory),
        .fd = -1,
        .tail = g_string_new(NULL),
        .window = g_string_new(NULL),
    };
    return spool;
}

void spool_free(Spool *spool)
{
    if (spool->fd >= 0)
        close(spool->fd);
    g_string_free(spool->tail, true);
    g_string_free(spool->window, true);
    g_free(spool->path);
    g_free(spool);
}

static Spool *open_file(const char *path, int flags, GError **error)
{
    g_autoptr(Spool) spool = spool_new(path);
    spool->fd = open(path, flags | O_CLOEXEC, 0600);
    return spool->fd >= 0 || fail_errno(error, "%s", path) ? g_steal_pointer(&spool) : NULL;
}

Spool *spool_create(const char *path, GError **error)
{
    return open_file(path, O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW, error);
}

Spool *spool_open(const char *path, uint64_t size, GError **error)
{
    Spool *spool = open_file(path, O_RDONLY, error);
    if (spool)
        spool->in_file = size;
    return spool;
}

int temporary_file(const char *directory, GError **error)
{
    g_autofree char *path = g_build_filename(directory, ".rowfs-XXXXXX", NULL);
    int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0)
        fail_errno(error, "temporary file in %s", directory);
    else
        unlink(path);
    return fd;
}

static bool spill(Spool *spool, GError **error)
{
    if (spool->fd < 0)
        spool->fd = temporary_file(spool->path, error);
    if (spool->fd < 0)
        return false;
    if (!write_all(spool->fd, spool->tail->str, spool->tail->len))
        return fail_errno(error, "%s", spool->path);
    spool->in_file += spool->tail->len;
    g_string_truncate(spool->tail, 0);
    return true;
}

bool spool_append(Spool *spool, const void *bytes, size_t count, GError **error)
{
    g_string_append_len(spool->tail, bytes, (gssize)count);
    return spool->tail->len < MEMORY_LIMIT || spill(spool, error);
}

bool spool_finish(Spool *spool, GError **error)
{
    return spool->fd < 0 || spill(spool, error);
}

uint64_t spool_size(const Spool *spool)
{
    return spool->in_file + spool->tail->len;
}

const uint8_t *spool_view(Spool *spool, uint64_t offset, size_t count, GError **error)
{
    uint64_t end = offset < spool->in_file ? spool->in_file : spool_size(spool);
    g_assert(offset <= end && count <= end - offset);
    if (offset >= spool->in_file)
        return (const uint8_t *)spool->tail->str + (offset - spool->in_file);

    GString *window = spool->window;
    if (offset < spool->window_offset || offset + count > spool->window_offset + window->len) {
        spool->window_offset = offset;
        g_string_set_size(window, MIN(MAX(count, MEMORY_LIMIT), end - offset));
        if (!read_at(spool->fd, offset, window->len, window->str)) {
            fail_errno(error, "%s", spool->path);
            g_string_truncate(window, 0);
            return NULL;
        }
    }
    return (const uint8_t *)window->str + (offset - spool->window_offset);
}

/* Turns `checksum` from a seed into that of all the bytes. */
static bool add_to_checksum(Spool *spool, uint64_t *checksum, GError **error)
{
    for (uint64_t offset = 0; offset < spool_size(spool); offset += MEMORY_LIMIT) {
        size_t count = MIN(MEMORY_LIMIT, spool_size(spool) - offset);
        const uint8_t *bytes = spool_view(spool, offset, count, error);
        if (!bytes)
            return false;
        *checksum = XXH3_64bits_withSeed(bytes, count, *checksum);
    }
    return true;
}

bool spool_save(Spool *spool, const char *path, uint64_t seed, GError **error)
{
    uint64_t checksum = seed;
    return add_to_checksum(spool, &checksum, error) &&
           ((write_all(spool->fd, &checksum, sizeof checksum) && rename(spool->path, path) == 0) ||
            fail_errno(error, "%s", path));
}

Spool *spool_load(const char *path, uint64_t seed)
{
    g_autoptr(Spool) spool = open_file(path, O_RDONLY, NULL);
    struct stat status;
    uint64_t expected;
    if (!spool || fstat(spool->fd, &status) != 0 || status.st_uid != geteuid() ||
        status.st_size <= (off_t)sizeof expected)
        return NULL;

    spool->in_file = (uint64_t)status.st_size - sizeof expected;
    uint64_t checksum = seed;
    if (!read_at(spool->fd, spool->in_file, sizeof expected, &expected) ||
        !add_to_checksum(spool, &checksum, NULL) || checksum != expected)
        return NULL;
    return g_steal_pointer(&spool);
}
