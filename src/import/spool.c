#include "import/spool.h"

#include "base/error.h"
#include "base/io.h"
#include "base/units.h"

#include <fcntl.h>
#include <stdio.h>
#include <xxhash.h>

#define MEMORY_LIMIT (256 * KIB)

struct Spool {
    const char *directory;
    Fd fd; /* -1: all is in memory */
    uint64_t size;
    GString *window; /* the bytes from `window_offset` on; while writing, those not in the file */
    uint64_t window_offset;
};

Spool *spool_new(const char *directory)
{
    Spool *spool = g_new(Spool, 1);
    *spool = (Spool){.directory = directory, .fd = -1, .window = g_string_new(NULL)};
    return spool;
}

void spool_free(Spool *spool)
{
    if (spool->fd >= 0)
        close(spool->fd);
    g_string_free(spool->window, true);
    g_free(spool);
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
        spool->fd = temporary_file(spool->directory, error);
    if (spool->fd < 0)
        return false;
    if (!write_all(spool->fd, spool->window->str, spool->window->len))
        return fail_errno(error, "temporary file in %s", spool->directory);
    spool->window_offset = spool->size;
    g_string_truncate(spool->window, 0);
    return true;
}

bool spool_append(Spool *spool, const void *bytes, size_t count, GError **error)
{
    g_string_append_len(spool->window, bytes, (gssize)count);
    spool->size += count;
    return spool->window->len < MEMORY_LIMIT || spill(spool, error);
}

/* Many spools wait their turn, and one that is in a file needs no memory meanwhile. */
static void drop_window(Spool *spool)
{
    if (spool->fd >= 0) {
        g_string_free(spool->window, true);
        spool->window = g_string_new(NULL);
    }
}

bool spool_finish(Spool *spool, GError **error)
{
    if (spool->fd >= 0 && !spill(spool, error))
        return false;
    drop_window(spool);
    return true;
}

uint64_t spool_size(const Spool *spool)
{
    return spool->size;
}

const uint8_t *spool_view(Spool *spool, uint64_t offset, size_t count, GError **error)
{
    g_assert(offset <= spool->size && count <= spool->size - offset);
    GString *window = spool->window;
    if (offset < spool->window_offset || offset + count > spool->window_offset + window->len) {
        spool->window_offset = offset;
        g_string_set_size(window, MIN(MAX(count, MEMORY_LIMIT), spool->size - offset));
        if (!read_at(spool->fd, offset, window->len, window->str)) {
            fail_errno(error, "reading rows back from a temporary file");
            g_string_truncate(window, 0);
            return NULL;
        }
    }
    return (const uint8_t *)window->str + (offset - spool->window_offset);
}

/* Turns `checksum` from a seed into that of all the bytes, and copies them unless `out` is -1. */
static bool pass_over(Spool *spool, int out, uint64_t *checksum)
{
    for (uint64_t offset = 0; offset < spool->size; offset += MEMORY_LIMIT) {
        size_t count = MIN(MEMORY_LIMIT, spool->size - offset);
        const uint8_t *bytes = spool_view(spool, offset, count, NULL);
        if (!bytes || (out >= 0 && !write_all(out, bytes, count)))
            return false;
        *checksum = XXH3_64bits_withSeed(bytes, count, *checksum);
    }
    drop_window(spool);
    return true;
}

bool spool_save(Spool *spool, const char *path, uint64_t seed)
{
    g_autofree char *draft = g_strconcat(path, ".new", NULL);
    g_auto(Fd) fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
    uint64_t checksum = seed;
    if (fd >= 0 && pass_over(spool, fd, &checksum) && write_all(fd, &checksum, sizeof checksum) &&
        rename(draft, path) == 0)
        return true;
    unlink(draft);
    return false;
}

Spool *spool_load(const char *path, uint64_t seed)
{
    g_autoptr(Spool) spool = spool_new(NULL);
    spool->fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    uint64_t expected;
    if (spool->fd < 0 || fstat(spool->fd, &status) != 0 || status.st_uid != geteuid() ||
        status.st_size <= (off_t)sizeof expected)
        return NULL;

    spool->size = (uint64_t)status.st_size - sizeof expected;
    uint64_t checksum = seed;
    if (!read_at(spool->fd, spool->size, sizeof expected, &expected) ||
        !pass_over(spool, -1, &checksum) || checksum != expected)
        return NULL;
    return g_steal_pointer(&spool);
}
