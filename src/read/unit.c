/* A pass decodes one unit from its start, an extent at a time, and serves every read that lies at
 * or after its position. A read that all passes have left behind, and whose bytes the cache has not
 * kept, starts another. So no read relies on the cache, and none waits for a later one. */
#include "read/unit.h"

#include "base/pool.h"
#include "base/units.h"
#include "read/codec.h"
#include "read/unit_decoder.h"

#include <inttypes.h>
#include <string.h>

#define EXTENT (256 * KIB)
#define MAX_THREADS 32 /* most of them wait for the network */
#define MAX_PARKED 8
#define MEMORY_BUDGET (64 * MIB) /* for the decoders that run */

/* A unit that holds several values is decoded to its end up to this size. Any other pauses ahead of
 * its readers by as much as they have passed, up to MAX_AHEAD. */
#define ORDINARY_PAGE (256 * MIB)
#define MAX_AHEAD (8 * MIB)

/* What a read still lacks. */
typedef struct {
    uint64_t next, end; /* in the unit's output */
    uint8_t *out;       /* for the byte at `next` */
    Done done;
} Waiter;

typedef struct {
    Units *units;
    Object *derived;
    Descriptor unit;
    WorkingSet set;
    bool whole; /* it never pauses */

    /* Guarded by the mutex of `units`. Only the job writes `position`. */
    GList link;
    uint64_t position, goal;
    GArray *arrivals; /* of Waiter */
    bool parked;

    /* The job's own. */
    UnitDecoder *decoder;
    GArray *waiters; /* of Waiter */
} Pass;

struct Units {
    Reader *reader;
    Cache *cache;
    Pool *pool;

    pthread_mutex_t mutex; /* guards the rest; taken before the cache's locks */
    GQueue passes;         /* the parked ones among them in the order that they paused */
    unsigned parked;
    bool closing;

    pthread_cond_t memory_changed;
    uint64_t memory;
    uint64_t tickets, admitted; /* memory goes by turns, or small decoders would starve a large */
};

Units *units_new(Reader *reader)
{
    Units *units = g_new(Units, 1);
    *units = (Units){
        .reader = reader,
        .cache = reader_cache(reader),
        .pool = pool_new("decode", MAX_THREADS),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .memory_changed = PTHREAD_COND_INITIALIZER,
    };
    return units;
}

static void pass_free(Pass *pass)
{
    g_clear_pointer(&pass->decoder, unit_decoder_free);
    g_array_unref(pass->waiters);
    g_array_unref(pass->arrivals);
    descriptor_clear(&pass->unit);
    object_unref(pass->derived);
    g_free(pass);
}

void units_free(Units *units)
{
    lock(&units->mutex);
    units->closing = true;
    unlock(&units->mutex);
    pool_free(units->pool);

    for (GList *link; (link = g_queue_pop_head_link(&units->passes));)
        pass_free(link->data);
    g_free(units);
}

/* Returns the amount to give back. A decoder too large for the budget takes most of it, which keeps
 * out others of its kind but not the small ones. */
static uint64_t reserve_memory(Units *units, const Descriptor *unit)
{
    uint64_t amount = MIN(decoder_footprint(unit->codec, unit->decoded), MEMORY_BUDGET / 4 * 3);
    g_autoptr(Lock) held = lock(&units->mutex);
    uint64_t ticket = units->tickets++;
    while (ticket != units->admitted || units->memory + amount > MEMORY_BUDGET)
        pthread_cond_wait(&units->memory_changed, &units->mutex);
    units->admitted++;
    units->memory += amount;
    pthread_cond_broadcast(&units->memory_changed);
    return amount;
}

static void release_memory(Units *units, uint64_t amount)
{
    g_autoptr(Lock) held = lock(&units->mutex);
    units->memory -= amount;
    pthread_cond_broadcast(&units->memory_changed);
}

/* With the mutex held. */
static void admit_arrivals(Pass *pass)
{
    g_array_append_vals(pass->waiters, pass->arrivals->data, pass->arrivals->len);
    g_array_set_size(pass->arrivals, 0);
}

/* With the mutex held. */
static bool has_work(const Pass *pass)
{
    return pass->position < pass->goal && !pass->units->closing;
}

/* Hands out the extent at the pass's position. The cache gets it first, so that a read finds it
 * either there or still ahead of the pass. Returns whether to go on. */
static bool publish(Pass *pass, const uint8_t *bytes, size_t count)
{
    Units *units = pass->units;
    uint64_t start = pass->position;
    cache_put(units->cache, &(CacheRange){pass->derived, start, count, pass->set},
              g_memdup2(bytes, count));

    lock(&units->mutex);
    pass->position += count;
    admit_arrivals(pass);
    bool go_on = has_work(pass);
    unlock(&units->mutex);

    for (unsigned i = pass->waiters->len; i-- > 0;) {
        Waiter *waiter = &g_array_index(pass->waiters, Waiter, i);
        if (waiter->next >= start + count)
            continue;
        size_t part = MIN(waiter->end, start + count) - waiter->next;
        memcpy(waiter->out, bytes + (waiter->next - start), part);
        waiter->out += part;
        waiter->next += part;
        if (waiter->next == waiter->end) {
            done_call(waiter->done, NULL);
            g_array_remove_index_fast(pass->waiters, i);
        }
    }
    return go_on;
}

static bool decode_to_goal(Pass *pass, GError **error)
{
    if (!pass->decoder)
        pass->decoder = unit_decoder_new(pass->units->reader, &pass->unit, pass->set, pass->whole);
    g_autofree uint8_t *extent = g_malloc(MIN(EXTENT, pass->unit.decoded));
    size_t count = 0;
    do {
        count = MIN(EXTENT, pass->unit.decoded - pass->position);
        if (!unit_decoder_read(pass->decoder, count, extent, error))
            return false;
    } while (publish(pass, extent, count));
    return true;
}

/* `error` is NULL at the unit's end, where no waiter can be left. */
static void end_pass(Pass *pass, const GError *error)
{
    lock(&pass->units->mutex);
    g_queue_unlink(&pass->units->passes, &pass->link);
    admit_arrivals(pass);
    unlock(&pass->units->mutex);

    for (unsigned i = 0; i < pass->waiters->len; i++)
        done_call(g_array_index(pass->waiters, Waiter, i).done, error);
    pass_free(pass);
}

/* With the mutex held. */
static Pass *take_oldest_parked(Units *units)
{
    GList *link = units->passes.head;
    while (!((Pass *)link->data)->parked)
        link = link->next;
    g_queue_unlink(&units->passes, link);
    units->parked--;
    return link->data;
}

/* False if a read has given the pass more to do. Else the pass is no longer the job's. */
static bool park(Pass *pass)
{
    Units *units = pass->units;
    unit_decoder_pause(pass->decoder);

    g_autoptr(Lock) held = lock(&units->mutex);
    if (has_work(pass))
        return false;
    pass->parked = true;
    g_queue_unlink(&units->passes, &pass->link);
    g_queue_push_tail_link(&units->passes, &pass->link);
    if (++units->parked > MAX_PARKED) {
        Pass *oldest = take_oldest_parked(units);
        g_clear_pointer(&held, unlock);
        pass_free(oldest);
    }
    return true;
}

static void run_pass(void *data)
{
    Pass *pass = data;
    Units *units = pass->units;
    uint64_t memory = reserve_memory(units, &pass->unit);
    g_autoptr(GError) error = NULL;
    do {
        if (!decode_to_goal(pass, &error) || pass->position == pass->unit.decoded) {
            end_pass(pass, error);
            break;
        }
    } while (!park(pass));
    release_memory(units, memory);
}

/* The next three need the mutex held. A new pass starts out parked. */
static Pass *add_pass(Units *units, Object *derived, const Read *read)
{
    const Descriptor *unit = read->descriptor;
    bool ordinary = unit->length < unit->decoded && unit->decoded <= ORDINARY_PAGE;
    bool too_large_to_park =
        decoder_footprint(unit->codec, unit->decoded) > MEMORY_BUDGET / MAX_PARKED;

    Pass *pass = g_new(Pass, 1);
    *pass = (Pass){
        .units = units,
        .derived = object_ref(derived),
        .unit = descriptor_copy(unit),
        .set = read->set,
        .whole = ordinary || too_large_to_park,
        .link = {pass},
        .arrivals = g_array_new(false, false, sizeof(Waiter)),
        .parked = true,
        .waiters = g_array_new(false, false, sizeof(Waiter)),
    };
    g_queue_push_tail_link(&units->passes, &pass->link);
    units->parked++;
    return pass;
}

static Pass *nearest_pass(Units *units, const Object *derived, uint64_t offset)
{
    Pass *nearest = NULL;
    for (GList *link = units->passes.head; link; link = link->next) {
        Pass *pass = link->data;
        if (object_equal(pass->derived, derived) && pass->position <= offset &&
            (!nearest || pass->position > nearest->position))
            nearest = pass;
    }
    return nearest;
}

static void join(Pass *pass, const Waiter *waiter)
{
    uint64_t rest = pass->unit.decoded - waiter->end;
    uint64_t ahead = pass->whole ? rest : MIN(rest, MIN(waiter->end, MAX_AHEAD));
    pass->goal = MAX(pass->goal, waiter->end + ahead);
    g_array_append_vals(pass->arrivals, waiter, 1);
    if (pass->parked) {
        pass->parked = false;
        pass->units->parked--;
        pool_push(pass->units->pool, run_pass, pass);
    }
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
    uint64_t length = MIN(waiter->end - waiter->next, EXTENT - waiter->next % EXTENT);
    return (CacheRange){derived, waiter->next, length, set};
}

/* False if the cache has gained the waiter's next piece, unless `insist`. */
static bool wait_on_pass(Units *units, Object *derived, const Read *read, const Waiter *waiter,
                         bool insist)
{
    CacheRange piece = next_piece(derived, read->set, waiter);
    g_autoptr(Lock) held = lock(&units->mutex);
    if (!insist && cache_has(units->cache, &piece))
        return false;
    Pass *pass = nearest_pass(units, derived, waiter->next);
    join(pass ? pass : add_pass(units, derived, read), waiter);
    return true;
}

/* Cached output must not hide that a local file has changed. Reading a byte makes the store look.
 */
static bool check_unchanged(Units *units, const Descriptor *unit, GError **error)
{
    uint8_t byte = 0;
    return !uri_is_local(unit->object->uri) ||
           store_read_local(reader_store(units->reader), unit->object, unit->offset, 1, &byte,
                            error);
}

bool units_start(Units *units, const Read *read, Done done)
{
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
        } else if (wait_on_pass(units, derived, read, &waiter, missed)) {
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
