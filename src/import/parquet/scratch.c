/* scratch.c - buffers bytes in memory, and spills them to a temporary file. */
#include "import/parquet/scratch.h"

#include "base/error.h"
#include "base/io.h"
#include "import/parquet/bounds.h"

#include <sys/mman.h>

Scratch *scratch_new(Scan *scan)
{
    Scratch *scratch = g_new(Scratch, 1);
    *scratch = (Scratch){.scan = scan, .buffer = g_malloc(SCRATCH_BUFFER_SIZE), .fd = -1};
    return scratch;
}

void scratch_reset(Scratch *scratch)
{
    if (scratch->map)
        munmap(scratch->map, scratch->spilled);
    if (scratch->fd >= 0)
        close(scratch->fd);
    g_clear_error(&scratch->error);
    *scratch = (Scratch){.scan = scratch->scan, .buffer = scratch->buffer, .fd = -1};
}

void scratch_free(Scratch *scratch)
{
    scratch_reset(scratch);
    g_free(scratch->buffer);
    g_free(scratch);
}

static bool spill(Scratch *scratch, const void *bytes, size_t count, GError **error)
{
    if (count > MAX_SCRATCH_SIZE - scratch->spilled)
        return fail(error, ERROR_UNSUPPORTED,
                    "the ordinary values of one row group pass the limit of %d GiB",
                    (int)(MAX_SCRATCH_SIZE / GIB));
    if (scratch->fd < 0)
        scratch->fd = scan_temporary_file(scratch->scan, error);
    if (scratch->fd < 0)
        return false;
    if (!write_all(scratch->fd, bytes, count))
        return fail_errno(error, "cannot write a temporary file beside the catalog");
    scratch->spilled += count;
    return true;
}

void scratch_write_spilling(Scratch *scratch, const void *bytes, size_t count)
{
    if (!scratch->error && spill(scratch, scratch->buffer, scratch->buffered, &scratch->error))
        spill(scratch, bytes, count, &scratch->error);
    scratch->buffered = 0;
}

bool scratch_check(const Scratch *scratch, GError **error)
{
    if (scratch->error && error)
        *error = g_error_copy(scratch->error);
    return !scratch->error;
}

const uint8_t *scratch_bytes(Scratch *scratch, GError **error)
{
    if (scratch->spilled > 0)
        scratch_write_spilling(scratch, NULL, 0);
    if (!scratch_check(scratch, error))
        return NULL;
    if (scratch->spilled == 0)
        return scratch->buffer;

    void *map = mmap(NULL, scratch->spilled, PROT_READ, MAP_SHARED, scratch->fd, 0);
    if (map == MAP_FAILED) {
        fail_errno(error, "cannot map a temporary file");
        return NULL;
    }
    scratch->map = map;
    return map;
}

void scratch_touch(Scratch *scratch, size_t count)
{
    scratch->touched += count;
    if (scratch->map && scratch->touched > SCRATCH_BUFFER_SIZE) {
        /* Pointers stay good: the file still has the bytes. */
        madvise(scratch->map, scratch->spilled, MADV_DONTNEED);
        scratch->touched = 0;
    }
}
