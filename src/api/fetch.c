/* fetch.c - the library calls that read the bytes of blobs which rowfs_find() has looked up. */
#include "api/found_blobs.h"

#include "api/result.h"
#include "base/units.h"
#include "read/blob/gather.h"

#include <inttypes.h>
#include <sys/mman.h>

#define HUGE_PAGE (2 * MIB)

int64_t rowfs_blobs_size(const RowfsBlobs *blobs, size_t index)
{
    return index < blobs->count && blobs->blobs[index].id
               ? (int64_t)blobs->blobs[index].descriptor.length
               : -1;
}

static bool check_range(const RowfsBlobs *blobs, size_t index, RowfsRange range, GError **error)
{
    uint64_t size = blobs->blobs[index].descriptor.length;
    if (range.offset <= size && range.length <= size - range.offset)
        return true;
    g_autofree char *name = blobs_name(blobs, index);
    return fail(error, ERROR_USAGE,
                "%s: offset %" PRId64 " and length %" PRId64 " do not lie within its %" PRIu64
                " bytes",
                name, (int64_t)range.offset, (int64_t)range.length, size);
}

/* A large buffer gets huge pages, since faulting in small ones takes longer than filling them. */
static uint8_t *allocate(uint64_t size, GError **error)
{
    uint8_t *bytes = g_try_malloc(MAX(size, 1));
    if (!bytes)
        fail(error, ERROR_UNSUPPORTED, "no memory for %" PRIu64 " bytes; fetch fewer at once",
             size);
    else if (size >= 2 * HUGE_PAGE)
        madvise(bytes - (uintptr_t)bytes % PAGE, size, MADV_HUGEPAGE);
    return bytes;
}

static bool fetch(RowfsBlobs *blobs, const RowfsRange *ranges, struct ArrowArray *out,
                  GError **error)
{
    g_autofree uint8_t *valid = g_malloc0(blobs->count / 8 + 1);
    g_autofree uint64_t *offsets = g_new0(uint64_t, blobs->count + 1);
    g_autofree BlobRead *reads = g_new(BlobRead, blobs->count);
    int64_t nulls = 0;
    for (size_t i = 0; i < blobs->count; i++) {
        const Blob *blob = &blobs->blobs[i];
        RowfsRange range =
            ranges && blob->id ? ranges[i] : (RowfsRange){0, blob->descriptor.length};
        if (!check_range(blobs, i, range, error))
            return false;
        if (blob->id)
            bitmap_set(valid, i);
        nulls += !blob->id;
        reads[i] = (BlobRead){blob, .offset = range.offset, .length = range.length, .exact = true};
        if (!g_uint64_checked_add(&offsets[i + 1], offsets[i], range.length))
            offsets[i + 1] = UINT64_MAX;
    }

    g_autofree uint8_t *bytes = allocate(offsets[blobs->count], error);
    for (size_t i = 0; bytes && i < blobs->count; i++)
        reads[i].out = bytes + offsets[i];
    g_autoptr(Call) call = bytes ? call_begin(error) : NULL;
    BlobReader *reader = call ? handle_blobs(blobs->handle, error) : NULL;
    if (!reader || !blob_gather(reader, registration_pool(blobs->handle->registration), reads,
                                blobs->count, error))
        return false;
    void *buffers[] = {g_steal_pointer(&valid), g_steal_pointer(&offsets), g_steal_pointer(&bytes)};
    *out = array_of_buffers((int64_t)blobs->count, nulls, buffers, G_N_ELEMENTS(buffers));
    return true;
}

int rowfs_blobs_fetch(RowfsBlobs *blobs, const RowfsRange *ranges, struct ArrowArray *out,
                      RowfsError *error)
{
    g_autoptr(GError) failure = NULL;
    fetch(blobs, ranges, out, &failure);
    return report(failure, error);
}

static bool read_range(RowfsBlobs *blobs, size_t index, RowfsRange range, void *out, GError **error)
{
    if (rowfs_blobs_size(blobs, index) < 0)
        return fail(error, ERROR_USAGE, "blob %zu of %zu is null, or not there", index,
                    blobs->count);
    g_autoptr(Call) call = check_range(blobs, index, range, error) ? call_begin(error) : NULL;
    BlobReader *reader = call ? handle_blobs(blobs->handle, error) : NULL;
    BlobRead read = {&blobs->blobs[index], range.offset, range.length, out, .goes_on = true};
    return reader && blob_reader_read(reader, &read, error);
}

int rowfs_blobs_read(RowfsBlobs *blobs, size_t index, uint64_t offset, size_t length, void *out,
                     RowfsError *error)
{
    g_autoptr(GError) failure = NULL;
    read_range(blobs, index, (RowfsRange){offset, length}, out, &failure);
    return report(failure, error);
}
