/* Fetches an object in parallel ranges, or compares it with local bytes. */
#include "ops/publish/download.h"

#include "base/error.h"
#include "base/io.h"
#include "base/parallel.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/statvfs.h>

/* One connection is slower than the link, so the file comes in this many ranges at once. */
#define CONNECTIONS 64
#define LEAST_RANGE MIB
#define LARGEST_RANGE (32 * MIB)

typedef struct {
    Store *store;
    Object *object;
    Progress *progress; /* may be NULL */
    const char *path;
    int fd;
} Download;

typedef struct {
    const Download *download;
    uint64_t offset, length;
    uint64_t written;
    int write_error;
    Done done;
} Range;

static void write_bytes(void *data, const uint8_t *bytes, size_t count)
{
    Range *range = data;
    const Download *download = range->download;
    off_t offset = (off_t)(range->offset + range->written);
    errno = ENOSPC; /* which a short write means */
    if (pwrite(download->fd, bytes, count, offset) != (ssize_t)count)
        range->write_error = errno;
    range->written += count;
    if (download->progress)
        download->progress->bytes_done += count;
}

static void end_range(void *range, const GError *error)
{
    done_call(((Range *)range)->done, error);
}

static bool fetch_range(void *item, void *, GError **error)
{
    Range *range = item;
    const Download *download = range->download;
    Latch latch = LATCH_INIT;
    range->done = latch_add(&latch);
    store_fetch(download->store, download->object, range->offset, range->length,
                (Sink){write_bytes, {end_range, range}});
    if (!latch_wait(&latch, error))
        return false;

    /* The disk can work meanwhile, which leaves little for a later sync. */
    sync_file_range(download->fd, (off_t)range->offset, (off_t)range->length,
                    SYNC_FILE_RANGE_WRITE);
    errno = range->write_error;
    return !range->write_error || fail_errno(error, "%s", download->path);
}

bool download_object(Store *store, Object *object, const char *path, Progress *progress,
                     GError **error)
{
    g_auto(Fd) fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    struct statvfs disk;
    if (fd < 0 || fstatvfs(fd, &disk) != 0)
        return fail_errno(error, "%s", path);
    if (object->size / disk.f_frsize > disk.f_bavail / 2) {
        g_autofree char *size = g_format_size(object->size);
        return fail(error, ERROR_UNSUPPORTED,
                    "%s: its %s would take over half of the free space in the cache "
                    "directory; --cache-dir names another",
                    object->uri, size);
    }
    if (progress)
        progress->bytes_total += object->size;

    Download download = {store, object, progress, path, fd};
    uint64_t step =
        CLAMP(round_up_to_page(object->size / CONNECTIONS + 1), LEAST_RANGE, LARGEST_RANGE);
    g_autoptr(GPtrArray) ranges = g_ptr_array_new_with_free_func(g_free);
    for (uint64_t offset = 0; offset < object->size; offset += step) {
        Range range = {&download, offset, MIN(step, object->size - offset)};
        g_ptr_array_add(ranges, g_memdup2(&range, sizeof range));
    }
    return parallel_each_on(CONNECTIONS, ranges, fetch_range, NULL, error);
}

/* A part of an object that is compared with the bytes that it should have. */
typedef struct {
    const uint8_t *expected;
    bool is_same;
    Done done;
} Comparison;

static void compare_bytes(void *data, const uint8_t *bytes, size_t count)
{
    Comparison *comparison = data;
    comparison->is_same &= memcmp(comparison->expected, bytes, count) == 0;
    comparison->expected += count;
}

static void end_comparison(void *comparison, const GError *error)
{
    done_call(((Comparison *)comparison)->done, error);
}

bool download_compare(Store *store, Object *object, const Put *put, bool *is_same, GError **error)
{
    g_autofree uint8_t *expected = g_malloc(MIN(put->size, LARGEST_RANGE));
    *is_same = true;
    for (uint64_t offset = 0; *is_same && offset < put->size; offset += LARGEST_RANGE) {
        size_t length = MIN(put->size - offset, LARGEST_RANGE);
        if (!put->read(put->data, offset, length, expected, error))
            return false;
        Latch latch = LATCH_INIT;
        Comparison comparison = {expected, true, latch_add(&latch)};
        store_fetch(store, object, offset, length,
                    (Sink){compare_bytes, {end_comparison, &comparison}});
        if (!latch_wait(&latch, error))
            return false;
        *is_same = comparison.is_same;
    }
    return true;
}
