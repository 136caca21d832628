#include "read/reader.h"

#include "base/error.h"
#include "base/units.h"

#include <string.h>

/* The start of a larger stored range is all that is fetched ahead: its decoder streams the rest. */
#define MAX_AHEAD (32 * MIB)

struct Reader {
    Store *store;
    Cache *cache;
    char *cache_directory;
    Codecs *codecs;
};

static void fetch(void *store, Object *object, uint64_t offset, uint64_t length, Sink sink)
{
    store_fetch(store, object, offset, length, sink);
}

static const char *endpoint_of(void *store, const Object *object)
{
    return store_endpoint(store, object->uri);
}

Reader *reader_new(const ReaderOptions *options)
{
    Reader *reader = g_new(Reader, 1);
    reader->store = store_new(options->allow);
    reader->cache = cache_new(&options->cache,
                              (Fetcher){fetch, endpoint_of, reader->store, STORE_MAX_REQUESTS});
    reader->cache_directory = g_strdup(options->cache.directory);
    reader->codecs = codecs_new(reader_objects(reader));
    return reader;
}

void reader_stop(Reader *reader)
{
    cache_stop(reader->cache);
    store_stop(reader->store);
}

void reader_free(Reader *reader)
{
    reader_stop(reader);
    codecs_free(reader->codecs);
    cache_free(reader->cache);
    store_free(reader->store);
    g_free(reader->cache_directory);
    g_free(reader);
}

ObjectReader reader_objects(Reader *reader)
{
    return (ObjectReader){reader->store, reader->cache};
}

Store *reader_store(Reader *reader)
{
    return reader->store;
}

Cache *reader_cache(Reader *reader)
{
    return reader->cache;
}

const char *reader_cache_directory(const Reader *reader)
{
    return reader->cache_directory;
}

/* The part of a range that follows the head, counted from the head's end. */
static Span past_head(const Descriptor *descriptor, uint64_t offset, uint64_t length)
{
    uint64_t head = descriptor->head ? g_bytes_get_size(descriptor->head) : 0;
    uint64_t start = MAX(offset, head);
    return (Span){start - head, MAX(offset + length, start) - start};
}

bool reader_start(Reader *reader, const Read *read, Done done)
{
    const Descriptor *descriptor = read->descriptor;
    g_assert(read->offset + read->length + read->beyond <= descriptor->length);

    if (descriptor->checksum && descriptor->checksum != descriptor_inline_checksum(descriptor)) {
        g_autoptr(GError) error = NULL;
        fail(&error, ERROR_INVALID, "the catalog is damaged: an inline value fails its checksum");
        done_call(done, error);
        return true;
    }

    Span span = past_head(descriptor, read->offset, read->length);
    size_t from_head = read->length - span.length;
    if (from_head > 0)
        memcpy(read->out, (const uint8_t *)g_bytes_get_data(descriptor->head, NULL) + read->offset,
               from_head);
    if (span.length == 0) {
        done_call(done, NULL);
        return true;
    }

    Read rest = {descriptor,  read->set, span.offset, span.length, read->out + from_head,
                 read->beyond};
    return codec_ops(descriptor)->start(reader->codecs, &rest, done);
}

bool reader_read(Reader *reader, const Read *read, GError **error)
{
    Latch latch = LATCH_INIT;
    reader_start(reader, read, latch_add(&latch));
    return latch_wait(&latch, error);
}

/* Empty if nothing need be fetched. */
static Span locate(Reader *reader, const Descriptor *descriptor, Span span, CacheTest test)
{
    const CodecOps *ops = codec_ops(descriptor);
    if (span.length == 0 || uri_is_local(descriptor->object->uri) ||
        (ops->is_decoded && ops->is_decoded(reader->codecs, descriptor, span, test)))
        return (Span){};
    return ops->locate(descriptor, span.offset, span.length);
}

void reader_locate(Reader *reader, const Descriptor *descriptor, WorkingSet set, uint64_t offset,
                   uint64_t length, GArray *ranges)
{
    Span stored = locate(reader, descriptor, past_head(descriptor, offset, length), cache_has);
    CacheRange range = {descriptor->object, stored.offset, MIN(stored.length, MAX_AHEAD), set};
    if (range.length > 0)
        g_array_append_val(ranges, range);
}

CacheRange reader_locate_whole(Reader *reader, const Descriptor *descriptor, WorkingSet set)
{
    Span stored =
        locate(reader, descriptor, past_head(descriptor, 0, descriptor->length), cache_keep);
    return (CacheRange){descriptor->object, stored.offset, stored.length, set};
}
