#include "read/codec/unit.h"

#include "read/codec/unit_decoder.h"
#include "read/codec/unit_pass.h"

#include <inttypes.h>

/* Up to this size, decoding takes little longer than handing the work to another thread. */
#define QUICK_UNIT (64 * KIB)

struct Units {
    Reader *reader;
    Cache *cache;
    Passes *passes;
};

Units *units_new(Reader *reader)
{
    return g_memdup2(&(Units){reader, reader_cache(reader), passes_new(reader)}, sizeof(Units));
}

void units_free(Units *units)
{
    passes_free(units->passes);
    g_free(units);
}

/* Stands for the unit's output in the cache. The key in its name covers URI and version. */
static Object *derive(const Descriptor *unit)
{
    char uri[128];
    g_snprintf(uri, sizeof uri, "decoded:%016" PRIx64 "%016" PRIx64 "/%" PRIu64 "+%" PRIu64 "/%u",
               unit->object->key.high, unit->object->key.low, unit->offset, unit->stored,
               unit->codec);
    return object_new(&(Object){.uri = uri, .size = unit->decoded});
}

/* What the waiter needs of its next extent. */
static CacheRange next_piece(Object *derived, WorkingSet set, const Waiter *waiter)
{
    uint64_t length = MIN(waiter->end - waiter->next, PASS_EXTENT - waiter->next % PASS_EXTENT);
    return (CacheRange){derived, waiter->next, length, set};
}

/* Cached output must not hide that a local file has changed. A read makes the store look. */
static bool check_unchanged(Units *units, const Descriptor *unit, GError **error)
{
    uint8_t byte = 0;
    return !uri_is_local(unit->object->uri) ||
           store_read_local(reader_store(units->reader), unit->object, unit->offset, 1, &byte,
                            error);
}

/* Such a read waits for no network, and leaves nothing over for another. */
static bool is_quick(const Read *read)
{
    const Descriptor *unit = read->descriptor;
    return read->length == unit->decoded && unit->decoded <= QUICK_UNIT &&
           uri_is_local(unit->object->uri);
}

static void decode_now(Units *units, const Read *read, Done done)
{
    g_autoptr(GError) error = NULL;
    UnitDecoder *decoder = unit_decoder_new(units->reader, read->descriptor, read->set, true);
    unit_decoder_read(decoder, read->length, read->out, &error);
    unit_decoder_free(decoder);
    done_call(done, error);
}

bool units_start(Units *units, const Read *read, Done done)
{
    if (is_quick(read)) {
        decode_now(units, read, done);
        return true;
    }

    g_autoptr(Object) derived = derive(read->descriptor);
    uint64_t start = read->descriptor->skip + read->offset;
    Waiter waiter = {start, start + read->length, read->out, done};
    g_autoptr(GError) error = NULL;
    bool unchanged = check_unchanged(units, read->descriptor, &error);

    /* A pass may put a piece just after it was missed, so each gets a second look. */
    for (bool missed = false; unchanged && waiter.next < waiter.end;) {
        CacheRange piece = next_piece(derived, read->set, &waiter);
        bool hit = cache_get(units->cache, &piece, waiter.out);
        if (hit) {
            waiter.next += piece.length;
            waiter.out += piece.length;
        } else if (passes_join(units->passes, derived, read, &waiter, missed ? NULL : &piece)) {
            return false;
        }
        missed = !hit;
    }
    done_call(done, error);
    return true;
}

bool units_have(Units *units, const Descriptor *descriptor, uint64_t offset, uint64_t length)
{
    g_autoptr(Object) derived = derive(descriptor);
    return cache_has(units->cache, &(CacheRange){derived, descriptor->skip + offset, length});
}
