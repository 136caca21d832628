/* unit.c - reads values inside a compressed unit, such as a Parquet page or a deflated zip member.
 * A unit is decoded once for all who wait on it, and what comes out is cached as a derived object.
 * Only a small, local one that is read whole is decoded in the call, and not cached.
 * A unit's `detail`, if it has one, starts with the little-endian CRC-32 of all that it decodes to.
 */
#include "read/codec/unit_decoder.h"
#include "read/codec/unit_pass.h"

#include <inttypes.h>

/* Up to this size, decoding takes little longer than handing the work to another thread. */
#define QUICK_UNIT (64 * KIB)

/* Stands for the unit's output in the cache. The key in its name covers URI, version and endpoint.
 */
static Object *derive(Store *store, const Descriptor *unit)
{
    ObjectKey key = object_key_at(unit->object, store_endpoint(store, unit->object->uri));
    char uri[128];
    g_snprintf(uri, sizeof uri, "decoded:%016" PRIx64 "%016" PRIx64 "/%" PRIu64 "+%" PRIu64 "/%u",
               key.high, key.low, unit->offset, unit->stored, unit->codec);
    return object_new(&(Object){.uri = uri, .size = unit->decoded});
}

/* What the waiter needs of its next extent. */
static CacheRange next_piece(Object *derived, WorkingSet set, const UnitWaiter *waiter)
{
    uint64_t length = MIN(waiter->end - waiter->next, PASS_EXTENT - waiter->next % PASS_EXTENT);
    return (CacheRange){derived, waiter->next, length, set};
}

/* Cached output must not hide that a local file has changed. A read makes the store look. */
static bool check_unchanged(Codecs *codecs, const Descriptor *unit, GError **error)
{
    uint8_t byte = 0;
    return !uri_is_local(unit->object->uri) ||
           store_read_local(codecs->objects.store, unit->object, unit->offset, 1, &byte, error);
}

/* Such a read waits for no network, and leaves nothing over for another. */
static bool is_quick(const Read *read)
{
    const Descriptor *unit = read->descriptor;
    return read->length == unit->decoded && unit->decoded <= QUICK_UNIT &&
           uri_is_local(unit->object->uri);
}

static void decode_now(Codecs *codecs, const Read *read, Done done)
{
    g_autoptr(GError) error = NULL;
    UnitDecoder *decoder = unit_decoder_new(codecs->objects, read->descriptor, read->set, true);
    unit_decoder_read(decoder, read->length, read->out, &error);
    unit_decoder_free(decoder);
    done_call(done, error);
}

static bool start_read(Codecs *codecs, const Read *read, Done done)
{
    if (is_quick(read)) {
        decode_now(codecs, read, done);
        return true;
    }

    g_autoptr(Object) derived = derive(codecs->objects.store, read->descriptor);
    uint64_t start = read->descriptor->skip + read->offset;
    UnitWaiter waiter = {start, start + read->length, read->out, done};
    g_autoptr(GError) error = NULL;
    bool unchanged = check_unchanged(codecs, read->descriptor, &error);

    /* A pass may put a piece just after it was missed, so each gets a second look. */
    for (bool missed = false; unchanged && waiter.next < waiter.end;) {
        CacheRange piece = next_piece(derived, read->set, &waiter);
        bool hit = cache_get(codecs->objects.cache, &piece, waiter.out);
        if (hit) {
            waiter.next += piece.length;
            waiter.out += piece.length;
        } else if (passes_join(codecs->passes, derived, read, &waiter, missed ? NULL : &piece)) {
            return false;
        }
        missed = !hit;
    }
    done_call(done, error);
    return true;
}

static bool is_decoded(Codecs *codecs, const Descriptor *unit, Span range, CacheTest test)
{
    g_autoptr(Object) derived = derive(codecs->objects.store, unit);
    return test(codecs->objects.cache,
                &(CacheRange){derived, unit->skip + range.offset, range.length});
}

static Span locate(const Descriptor *unit, uint64_t, uint64_t)
{
    return (Span){unit->offset, unit->stored};
}

const CodecOps codec_unit = {locate, start_read, .is_decoded = is_decoded};
