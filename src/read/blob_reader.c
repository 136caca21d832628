#include "read/blob_reader.h"

#include "read/ahead/guide.h"
#include "read/ahead/within.h"

struct BlobReader {
    ReadContext context;
    Within *within;
    Guide *guide;
};

BlobReader *blob_reader_new(Reader *reader, CatalogPool *catalogs, Catalog *catalog,
                            Guessing guessing, GError **error)
{
    g_autofree BlobReader *blobs = g_new(BlobReader, 1);
    read_context_init(&blobs->context, reader, catalogs);
    if (!read_context_update(&blobs->context, catalog, error)) {
        read_context_clear(&blobs->context);
        return NULL;
    }
    blobs->context.prime = guessing.prime;
    blobs->within = within_new(&blobs->context);
    blobs->guide = guide_new(&blobs->context, guessing);
    return g_steal_pointer(&blobs);
}

void blob_reader_free(BlobReader *blobs)
{
    guide_free(blobs->guide);
    within_free(blobs->within);
    read_context_clear(&blobs->context);
    g_free(blobs);
}

bool blob_reader_start(BlobReader *blobs, const BlobRead *read, Done done)
{
    /* `done` may end the caller's hold on the blob while it is still needed here. */
    g_auto(Blob) blob = {read->blob->id, read->blob->column,
                         descriptor_copy(&read->blob->descriptor)};
    const Descriptor *descriptor = &blob.descriptor;
    bool is_small = descriptor->length <= SMALL_BLOB;
    Touch touch = {blob.id,      blob.column,  descriptor->length, read->blob->entry,
                   read->offset, read->length, read->exact,        read->may_prime};

    uint64_t beyond = (is_small && !read->exact) || read->goes_on ? SMALL_BLOB : 0;
    Read plain = {
        .descriptor = descriptor,
        .set = read_context_set(&blobs->context, &blob),
        .offset = read->offset,
        .length = read->length,
        .out = read->out,
        .beyond = MIN(descriptor->length - read->offset - read->length, beyond),
    };
    touch.waited = !reader_start(blobs->context.reader, &plain, done);

    bool is_remote = descriptor->object && !uri_is_local(descriptor->object->uri);
    if (is_remote && touch.length > 0) {
        if (!is_small && !read->exact)
            within_notice(blobs->within, &blob, &touch);
        guide_notice(blobs->guide, &touch);
    }
    return !touch.waited;
}

bool blob_reader_read(BlobReader *blobs, const BlobRead *read, GError **error)
{
    Latch latch = LATCH_INIT;
    blob_reader_start(blobs, read, latch_add(&latch));
    return latch_wait(&latch, error);
}

void blob_reader_expect(BlobReader *blobs, const BlobRead *reads, size_t count)
{
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(CacheRange));
    for (const BlobRead *read = reads; read < reads + count; read++)
        read_context_locate(&blobs->context, read->blob, read->offset, read->length, ranges);
    cache_prefetch(reader_cache(blobs->context.reader), (CacheRange *)ranges->data, ranges->len);
}

bool blob_reader_update(BlobReader *blobs, Catalog *catalog, GError **error)
{
    /* The new commit may have left packs for gc to delete. */
    store_close_files(reader_store(blobs->context.reader));
    return read_context_update(&blobs->context, catalog, error);
}

Plans *blob_reader_plans(BlobReader *blobs)
{
    return guide_plans(blobs->guide);
}

Warm *blob_reader_warm(BlobReader *blobs, const uint64_t *entries, size_t count)
{
    return warm_start(&blobs->context, entries, count);
}
