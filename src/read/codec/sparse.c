#include "read/codec/sparse.h"

#include "base/error.h"
#include "read/codec/attempt.h"

#include <string.h>

typedef struct {
    uint64_t offset, length, stored_at;
} Extent;

void sparse_add_extent(GByteArray *detail, uint64_t offset, uint64_t length, uint64_t stored_at)
{
    Extent extent = {GUINT64_TO_LE(offset), GUINT64_TO_LE(length), GUINT64_TO_LE(stored_at)};
    g_byte_array_append(detail, (const uint8_t *)&extent, sizeof extent);
}

static size_t extent_count(const Descriptor *descriptor)
{
    return descriptor->detail ? g_bytes_get_size(descriptor->detail) / sizeof(Extent) : 0;
}

static Extent extent_at(const Descriptor *descriptor, size_t index)
{
    Extent raw;
    memcpy(&raw, g_bytes_get_region(descriptor->detail, sizeof raw, index * sizeof raw, 1),
           sizeof raw);
    return (Extent){GUINT64_FROM_LE(raw.offset), GUINT64_FROM_LE(raw.length),
                    GUINT64_FROM_LE(raw.stored_at)};
}

/* The first extent that ends after `offset`. */
static size_t extent_find(const Descriptor *descriptor, uint64_t offset)
{
    size_t low = 0;
    for (size_t high = extent_count(descriptor); low < high;) {
        size_t middle = low + (high - low) / 2;
        Extent extent = extent_at(descriptor, middle);
        if (extent.offset + extent.length <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* How many stored bytes come before `offset` of the value. */
static uint64_t stored_before(const Descriptor *descriptor, uint64_t offset)
{
    size_t index = extent_find(descriptor, offset);
    if (index == extent_count(descriptor))
        return descriptor->stored;
    Extent extent = extent_at(descriptor, index);
    return MIN(extent.stored_at + (MAX(offset, extent.offset) - extent.offset), descriptor->stored);
}

static Span locate(const Descriptor *descriptor, uint64_t offset, uint64_t length)
{
    uint64_t start = stored_before(descriptor, offset);
    uint64_t end = stored_before(descriptor, offset + length);
    return (Span){descriptor->offset + start, MAX(start, end) - start};
}

static bool read_sparse(Attempt *attempt, const Descriptor *descriptor, uint64_t offset,
                        size_t length, uint8_t *out, GError **error)
{
    Span span = locate(descriptor, offset, length);
    const uint8_t *stored = NULL;
    if (span.length > 0 && !(stored = attempt_bytes(attempt, span.offset, span.length, error)))
        return false;

    memset(out, 0, length);
    uint64_t used = 0;
    for (size_t i = extent_find(descriptor, offset); i < extent_count(descriptor); i++) {
        Extent extent = extent_at(descriptor, i);
        uint64_t start = MAX(extent.offset, offset);
        uint64_t end = MIN(extent.offset + extent.length, offset + length);
        if (start >= offset + length)
            break;
        if (!stored || end <= start || end - start > span.length - used)
            return fail(error, ERROR_INVALID, "the catalog's map of a sparse file is damaged");
        memcpy(out + (start - offset), stored + used, end - start);
        used += end - start;
    }
    return true;
}

const CodecOps codec_sparse = {locate, attempt_start, read_sparse};
