#include "read/reader.h"

#include "base/units.h"
#include "read/attempt.h"
#include "read/codec/unit.h"
#include "read/codec/zip_member.h"

#include <string.h>

#define ATTEMPT_THREADS 4

/* The start of a larger unit is all that is fetched ahead: its decoder streams the rest. */
#define UNIT_AHEAD (32 * MIB)

struct Reader {
    Store *store;
    Cache *cache;
    char *cache_directory;
    Units *units;
    Pool *attempts;
};

static void fetch(void *store, Object *object, uint64_t offset, uint64_t length, Sink sink)
{
    store_fetch(store, object, offset, length, sink);
}

Reader *reader_new(const ReaderOptions *options)
{
    Reader *reader = g_new(Reader, 1);
    reader->store = store_new(options->allow);
    reader->cache = cache_new(&options->cache, (Fetcher){fetch, reader->store, STORE_MAX_REQUESTS});
    reader->cache_directory = g_strdup(options->cache.directory);
    reader->units = units_new(reader);
    reader->attempts = pool_new("decode", ATTEMPT_THREADS);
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
    pool_free(reader->attempts);
    units_free(reader->units);
    cache_free(reader->cache);
    store_free(reader->store);
    g_free(reader->cache_directory);
    g_free(reader);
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

static const Layout *layout_of(const Descriptor *descriptor)
{
    switch (descriptor->codec) {
    case CODEC_SNAPPY_SLICE:
        return &layout_snappy_slice;
    case CODEC_SPARSE:
        return &layout_sparse;
    case CODEC_ZIP_MEMBER:
        return layout_zip_member(descriptor);
    case CODEC_SQLITE:
        return &layout_sqlite;
    default:
        return NULL;
    }
}

/* The part of a range that follows the head, counted from the head's end. */
static Span past_head(const Descriptor *descriptor, uint64_t offset, uint64_t length)
{
    uint64_t head = descriptor->head ? g_bytes_get_size(descriptor->head) : 0;
    uint64_t start = MAX(offset, head);
    return (Span){start - head, MAX(offset + length, start) - start};
}

static bool start_plain(Reader *reader, const Read *read, Done done)
{
    Object *object = read->descriptor->object;
    uint64_t offset = read->descriptor->offset + read->offset;
    if (!uri_is_local(object->uri)) {
        CacheRange range = {object, offset, read->length, read->set};
        return cache_read(reader->cache, &range, read->beyond, read->out, done);
    }
    g_autoptr(GError) error = NULL;
    store_read_local(reader->store, object, offset, read->length, read->out, &error);
    done_call(done, error);
    return true;
}

bool reader_start(Reader *reader, const Read *read, Done done)
{
    const Descriptor *descriptor = read->descriptor;
    g_assert(read->offset + read->length + read->beyond <= descriptor->length);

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
    const Layout *layout = layout_of(descriptor);
    if (layout)
        return attempt_start(reader, reader->attempts, layout, &rest, done);
    if (descriptor->codec != CODEC_NONE)
        return units_start(reader->units, &rest, done);
    return start_plain(reader, &rest, done);
}

bool reader_read(Reader *reader, const Read *read, GError **error)
{
    Latch latch = LATCH_INIT;
    reader_start(reader, read, latch_add(&latch));
    return latch_wait(&latch, error);
}

/* The stored bytes of a large one have then left the cache, and must not be fetched again. */
static bool is_decoded_member(Reader *reader, const Descriptor *member, Span span)
{
    uint8_t header[ZIP_LOCAL_HEADER_SIZE];
    Descriptor data;
    return member->codec == CODEC_ZIP_MEMBER && member->detail &&
           member->length > CACHE_SMALL_DERIVED && member->stored >= sizeof header &&
           cache_get(reader->cache, &(CacheRange){member->object, member->offset, sizeof header},
                     header) &&
           zip_member_find_data(member, header, &data, NULL) &&
           units_have(reader->units, &data, span.offset, span.length);
}

static Span stored_span(Reader *reader, const Descriptor *descriptor, Span span)
{
    if (is_decoded_member(reader, descriptor, span))
        return (Span){};
    const Layout *layout = layout_of(descriptor);
    if (layout)
        return layout->locate(descriptor, span.offset, span.length);
    if (descriptor->codec == CODEC_NONE)
        return (Span){descriptor->offset + span.offset, span.length};
    if (units_have(reader->units, descriptor, span.offset, span.length))
        return (Span){};
    return (Span){descriptor->offset, MIN(descriptor->stored, UNIT_AHEAD)};
}

void reader_locate(Reader *reader, const Descriptor *descriptor, WorkingSet set, uint64_t offset,
                   uint64_t length, GArray *ranges)
{
    Span span = past_head(descriptor, offset, length);
    if (span.length == 0 || uri_is_local(descriptor->object->uri))
        return;
    Span stored = stored_span(reader, descriptor, span);
    CacheRange range = {descriptor->object, stored.offset, stored.length, set};
    if (range.length > 0)
        g_array_append_val(ranges, range);
}
