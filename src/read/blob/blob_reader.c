#include "read/blob/blob_reader.h"

struct BlobReader {
    ReadContext context;
    Lookahead *lookahead;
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
    blobs->lookahead = lookahead_new(&blobs->context, guessing);
    return g_steal_pointer(&blobs);
}

void blob_reader_free(BlobReader *blobs)
{
    lookahead_free(blobs->lookahead);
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
    ReadEvent event = {blob.id,      blob.column,  descriptor->length, read->blob->entry,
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
    event.waited = !reader_start(blobs->context.reader, &plain, done);
    lookahead_notice(blobs->lookahead, &blob, &event);
    return !event.waited;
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
    return lookahead_plans(blobs->lookahead);
}

Warm *blob_reader_warm(BlobReader *blobs, const uint64_t *entries, size_t count)
{
    return warm_start(&blobs->context, entries, count);
}
