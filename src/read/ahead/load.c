#include "read/ahead/load.h"

#include "base/units.h"

#define SLICE (16 * MIB)

typedef struct {
    const LoadSource *source;
    CacheLoad *load;
    GArray *slice; /* of CacheRange */
    uint64_t slice_bytes;
    bool ended;
} Loading;

static int compare_ranges(const void *left, const void *right)
{
    const CacheRange *a = left;
    const CacheRange *b = right;
    uint64_t a_key = object_equal(a->object, b->object) ? a->offset : a->object->key.low;
    uint64_t b_key = object_equal(a->object, b->object) ? b->offset : b->object->key.low;
    return compare_numbers(a_key, b_key);
}

static bool flush(Loading *loading, GError **error)
{
    uint64_t fetched = 0;
    if (!cache_load_add(loading->load, (CacheRange *)loading->slice->data, loading->slice->len,
                        &fetched, error))
        return false;
    loading->ended =
        !loading->source->proceed(loading->source->data, loading->slice_bytes, fetched);
    g_array_set_size(loading->slice, 0);
    loading->slice_bytes = 0;
    return true;
}

static bool add_range(Loading *loading, CacheRange rest, GError **error)
{
    while (rest.length > 0 && !loading->ended) {
        CacheRange part = rest;
        part.length = MIN(rest.length, SLICE - loading->slice_bytes);
        part.set = (WorkingSet){rest.set.id}; /* it fits, even if its table does not */
        g_array_append_val(loading->slice, part);
        loading->slice_bytes += part.length;
        rest.offset += part.length;
        rest.length -= part.length;
        if (loading->slice_bytes == SLICE && !flush(loading, error))
            return false;
    }
    return true;
}

static bool list_batch(const ReadContext *context, const LoadSource *source, GArray *blobs,
                       GError **error)
{
    g_autoptr(PooledCatalog) catalog = catalog_pool_take(context->catalogs, error);
    return catalog && source->list(source->data, catalog, blobs, error);
}

static bool load_batch(const ReadContext *context, Loading *loading, GError **error)
{
    g_autoptr(GArray) blobs = blob_array_new();
    if (!list_batch(context, loading->source, blobs, error))
        return false;
    loading->ended = blobs->len == 0;

    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(CacheRange));
    for (unsigned i = 0; i < blobs->len; i++) {
        const Blob *blob = &g_array_index(blobs, Blob, i);
        CacheRange range = reader_locate_whole(context->reader, &blob->descriptor,
                                               read_context_set(context, blob));
        if (range.length > 0)
            g_array_append_val(ranges, range);
    }
    g_array_sort(ranges, compare_ranges);

    for (unsigned i = 0; i < ranges->len; i++) {
        /* Values that share a compressed unit give the same range. */
        const CacheRange *range = &g_array_index(ranges, CacheRange, i);
        bool repeated =
            i > 0 && compare_ranges(range - 1, range) == 0 && range[-1].length >= range->length;
        if (!repeated && !add_range(loading, *range, error))
            return false;
    }
    return loading->ended || flush(loading, error);
}

bool load_blobs(const ReadContext *context, const LoadSource *source, GError **error)
{
    g_autoptr(GArray) slice = g_array_new(false, false, sizeof(CacheRange));
    Loading loading = {source, cache_load_new(reader_cache(context->reader)), slice};
    bool fine = true;
    while (fine && !loading.ended)
        fine = load_batch(context, &loading, error);
    return cache_load_finish(loading.load, fine ? error : NULL) && fine;
}
