/* A pass decodes one unit from its start, an extent at a time, and serves every read that lies at
 * or after its position. A read that all passes have left behind, and whose bytes the cache has not
 * kept, starts another. So no read relies on the cache, and none waits for a later one. */
#include "read/codec/unit.h"

#include "base/pool.h"
#include "base/units.h"
#include "read/codec/unit_budget.h"
#include "read/codec/unit_decoder.h"

#include <inttypes.h>
#include <string.h>

#define EXTENT (256 * KIB)
#define MAX_THREADS 32 /* most of them wait for the network */
#define PARKED_MEMORY (24 * MIB)

/* A pass that need not finish pauses ahead of its readers by as much as they have passed, up to
 * this. */
#define MAX_AHEAD (8 * MIB)

#define ORDINARY_PAGE (256 * MIB)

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
    uint64_t footprint;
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
    UnitBudget budget;

    pthread_mutex_t mutex; /* guards the rest; taken before the cache's locks */
    GQueue passes;         /* the parked ones among them in the order that they paused */
    uint64_t parked_memory;
    bool closing;
};

Units *units_new(Reader *reader)
{
    Units *units = g_new(Units, 1);
    *units = (Units){
        .reader = reader,
        .cache = reader_cache(reader),
        .pool = pool_new("decode", MAX_THREADS),
        .budget = UNIT_BUDGET_INIT,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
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
    const Descriptor *unit = &pass->unit;
    CacheRange stored = {unit->object, unit->offset, unit->stored};

    /* Other values of a Snappy stream may be read straight from its stored bytes. */
    bool replaces = !uri_is_local(unit->object->uri) && unit->codec != CODEC_SNAPPY;
    cache_put(units->cache, &(CacheRange){pass->derived, start, count, pass->set},
              g_memdup2(bytes, count), replaces ? &stored : NULL);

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

/* With the mutex held. Returns those that paused first and no longer fit, for the caller to free.
 */
static GSList *evict_parked(Units *units)
{
    GSList *evicted = NULL;
    for (GList *link = units->passes.head; link && units->parked_memory > PARKED_MEMORY;) {
        Pass *pass = link->data;
        link = link->next;
        if (pass->parked) {
            g_queue_unlink(&units->passes, &pass->link);
            units->parked_memory -= pass->footprint;
            evicted = g_slist_prepend(evicted, pass);
        }
    }
    return evicted;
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
    units->parked_memory += pass->footprint;
    g_queue_unlink(&units->passes, &pass->link);
    g_queue_push_tail_link(&units->passes, &pass->link);
    GSList *evicted = evict_parked(units);
    g_clear_pointer(&held, unlock);
    g_slist_free_full(evicted, (GDestroyNotify)pass_free);
    return true;
}

static void run_pass(void *data)
{
    Pass *pass = data;
    UnitBudget *budget = &pass->units->budget;
    uint64_t footprint = pass->footprint;
    unit_budget_take(budget, footprint);
    g_autoptr(GError) error = NULL;
    do {
        if (!decode_to_goal(pass, &error) || pass->position == pass->unit.decoded) {
            end_pass(pass, error);
            break;
        }
    } while (!park(pass));
    unit_budget_return(budget, footprint);
}

/* The other rows of a page will be wanted too, so it is finished while its decoder is at it. But
 * where the disk may refuse them, a large page's later rows would only push its next ones out of
 * memory. */
static bool is_worth_finishing(Units *units, const Read *read)
{
    const Descriptor *unit = read->descriptor;
    if (unit->length >= MIN(unit->decoded, MAX_AHEAD) || unit->decoded > ORDINARY_PAGE)
        return false;
    return unit->decoded <= MAX_AHEAD ||
           MAX(unit->decoded, read->set.bytes) <= cache_capacity(units->cache);
}

/* This and the next two need the mutex held. A new pass starts out parked. */
static Pass *add_pass(Units *units, Object *derived, const Read *read)
{
    uint64_t footprint = unit_decoder_footprint(read->descriptor);
    Pass *pass = g_new(Pass, 1);
    *pass = (Pass){
        .units = units,
        .derived = object_ref(derived),
        .unit = descriptor_copy(read->descriptor),
        .set = read->set,
        .footprint = footprint,
        .whole = is_worth_finishing(units, read),
        .link = {pass},
        .arrivals = g_array_new(false, false, sizeof(Waiter)),
        .parked = true,
        .waiters = g_array_new(false, false, sizeof(Waiter)),
    };
    g_queue_push_tail_link(&units->passes, &pass->link);
    units->parked_memory += footprint;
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
        pass->units->parked_memory -= pass->footprint;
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

/* Cached output must not hide that a local file has changed. A read makes the store look. */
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
