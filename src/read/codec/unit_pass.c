#include "read/codec/unit_pass.h"

#include "base/pool.h"
#include "read/codec/unit_budget.h"
#include "read/codec/unit_decoder.h"

#include <string.h>

#define MAX_THREADS 32 /* most of them wait for the network */
#define PAUSED_MEMORY (24 * MIB)

/* A pass that need not finish pauses once it is as far ahead of its readers as they are from the
 * unit's start, or this far. */
#define MAX_AHEAD (8 * MIB)

/* A larger unit is decoded only as far as it is read. */
#define ORDINARY_PAGE (256 * MIB)

typedef struct {
    Passes *passes;
    Object *derived;
    Descriptor unit;
    WorkingSet set;
    uint64_t footprint;
    bool whole; /* it never pauses */

    /* Guarded by the mutex of `passes`. Only the job writes `position`. */
    GList link;
    uint64_t position, goal;
    GArray *arrivals; /* of UnitWaiter */
    bool paused;

    /* The job's own. */
    UnitDecoder *decoder;
    GArray *waiters; /* of UnitWaiter */
} Pass;

struct Passes {
    ObjectReader objects;
    Pool *pool;
    UnitBudget budget;

    pthread_mutex_t mutex; /* guards the rest; taken before the cache's locks */
    GQueue all;            /* the paused ones among them in the order that they paused */
    uint64_t paused_memory;
    bool closing;
};

Passes *passes_new(ObjectReader objects)
{
    Passes *passes = g_new(Passes, 1);
    *passes = (Passes){
        .objects = objects,
        .pool = pool_new("decode", MAX_THREADS),
        .budget = UNIT_BUDGET_INIT,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
    };
    return passes;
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

void passes_free(Passes *passes)
{
    lock(&passes->mutex);
    passes->closing = true;
    unlock(&passes->mutex);
    pool_free(passes->pool);

    for (GList *link; (link = g_queue_pop_head_link(&passes->all));)
        pass_free(link->data);
    g_free(passes);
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
    return pass->position < pass->goal && !pass->passes->closing;
}

/* Whether the disk may keep just one of a unit's two forms. Other values of a Snappy stream may be
 * read straight from its stored bytes; a local page would be decoded again for each of its rows. */
static bool is_one_form_enough(const Descriptor *unit)
{
    if (uri_is_local(unit->object->uri))
        return unit->length == unit->decoded && unit->decoded <= CACHE_SMALL_DERIVED;
    return unit->codec != CODEC_SNAPPY;
}

/* Hands out the extent at the pass's position. The cache gets it first, so that a read finds it
 * either there or still ahead of the pass. Returns whether to go on. */
static bool deliver_extent(Pass *pass, const uint8_t *bytes, size_t count)
{
    Passes *passes = pass->passes;
    uint64_t start = pass->position;
    const Descriptor *unit = &pass->unit;
    CacheRange stored = {unit->object, unit->offset, unit->stored};

    cache_put(passes->objects.cache, &(CacheRange){pass->derived, start, count, pass->set},
              g_memdup2(bytes, count), is_one_form_enough(unit) ? &stored : NULL);

    lock(&passes->mutex);
    pass->position += count;
    admit_arrivals(pass);
    bool go_on = has_work(pass);
    unlock(&passes->mutex);

    for (unsigned i = pass->waiters->len; i-- > 0;) {
        UnitWaiter *waiter = &g_array_index(pass->waiters, UnitWaiter, i);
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
        pass->decoder =
            unit_decoder_new(pass->passes->objects, &pass->unit, pass->set, pass->whole);
    g_autofree uint8_t *extent = g_malloc(MIN(PASS_EXTENT, pass->unit.decoded));
    size_t count = 0;
    do {
        count = MIN(PASS_EXTENT, pass->unit.decoded - pass->position);
        if (!unit_decoder_read(pass->decoder, count, extent, error))
            return false;
    } while (deliver_extent(pass, extent, count));
    return true;
}

/* `error` is NULL at the unit's end, where no waiter can be left. */
static void end_pass(Pass *pass, const GError *error)
{
    lock(&pass->passes->mutex);
    g_queue_unlink(&pass->passes->all, &pass->link);
    admit_arrivals(pass);
    unlock(&pass->passes->mutex);

    for (unsigned i = 0; i < pass->waiters->len; i++)
        done_call(g_array_index(pass->waiters, UnitWaiter, i).done, error);
    pass_free(pass);
}

/* With the mutex held. Returns those that paused first and no longer fit, for the caller to free.
 */
static GSList *evict_paused(Passes *passes)
{
    GSList *evicted = NULL;
    for (GList *link = passes->all.head; link && passes->paused_memory > PAUSED_MEMORY;) {
        Pass *pass = link->data;
        link = link->next;
        if (pass->paused) {
            g_queue_unlink(&passes->all, &pass->link);
            passes->paused_memory -= pass->footprint;
            evicted = g_slist_prepend(evicted, pass);
        }
    }
    return evicted;
}

/* Returns false if a read has given the pass more to do. After true, the calling thread must not
 * use the pass again. */
static bool try_pause(Pass *pass)
{
    Passes *passes = pass->passes;
    unit_decoder_pause(pass->decoder);

    g_autoptr(Lock) held = lock(&passes->mutex);
    if (has_work(pass))
        return false;
    pass->paused = true;
    passes->paused_memory += pass->footprint;
    g_queue_unlink(&passes->all, &pass->link);
    g_queue_push_tail_link(&passes->all, &pass->link);
    GSList *evicted = evict_paused(passes);
    g_clear_pointer(&held, unlock);
    g_slist_free_full(evicted, (GDestroyNotify)pass_free);
    return true;
}

static void run_pass(void *data)
{
    Pass *pass = data;
    UnitBudget *budget = &pass->passes->budget;
    uint64_t footprint = pass->footprint;
    unit_budget_take(budget, footprint);
    g_autoptr(GError) error = NULL;
    do {
        if (!decode_to_goal(pass, &error) || pass->position == pass->unit.decoded) {
            end_pass(pass, error);
            break;
        }
    } while (!try_pause(pass));
    unit_budget_return(budget, footprint);
}

/* The other rows of a page are likely to be read too, so a page is decoded to its end. The
 * exception is a large page that the disk may not keep: its later rows would push the next ones out
 * of memory. */
static bool is_worth_finishing(Passes *passes, const Read *read)
{
    const Descriptor *unit = read->descriptor;
    if (unit->length >= MIN(unit->decoded, MAX_AHEAD) || unit->decoded > ORDINARY_PAGE)
        return false;
    return unit->decoded <= MAX_AHEAD ||
           MAX(unit->decoded, read->set.bytes) <= cache_capacity(passes->objects.cache);
}

/* This and the next two need the mutex held. A new pass starts out paused. */
static Pass *add_pass(Passes *passes, Object *derived, const Read *read)
{
    uint64_t footprint = unit_decoder_footprint(read->descriptor);
    Pass *pass = g_new(Pass, 1);
    *pass = (Pass){
        .passes = passes,
        .derived = object_ref(derived),
        .unit = descriptor_copy(read->descriptor),
        .set = read->set,
        .footprint = footprint,
        .whole = is_worth_finishing(passes, read),
        .link = {pass},
        .arrivals = g_array_new(false, false, sizeof(UnitWaiter)),
        .paused = true,
        .waiters = g_array_new(false, false, sizeof(UnitWaiter)),
    };
    g_queue_push_tail_link(&passes->all, &pass->link);
    passes->paused_memory += footprint;
    return pass;
}

static Pass *nearest_pass(Passes *passes, const Object *derived, uint64_t offset)
{
    Pass *nearest = NULL;
    for (GList *link = passes->all.head; link; link = link->next) {
        Pass *pass = link->data;
        if (object_equal(pass->derived, derived) && pass->position <= offset &&
            (!nearest || pass->position > nearest->position))
            nearest = pass;
    }
    return nearest;
}

static void join(Pass *pass, const UnitWaiter *waiter)
{
    uint64_t rest = pass->unit.decoded - waiter->end;
    uint64_t ahead = pass->whole ? rest : MIN(rest, MIN(waiter->end, MAX_AHEAD));
    pass->goal = MAX(pass->goal, waiter->end + ahead);
    g_array_append_vals(pass->arrivals, waiter, 1);
    if (pass->paused) {
        pass->paused = false;
        pass->passes->paused_memory -= pass->footprint;
        pool_push(pass->passes->pool, run_pass, pass);
    }
}

bool passes_join(Passes *passes, Object *derived, const Read *read, const UnitWaiter *waiter,
                 const CacheRange *unless_cached)
{
    g_autoptr(Lock) held = lock(&passes->mutex);
    if (unless_cached && cache_has(passes->objects.cache, unless_cached))
        return false;
    Pass *pass = nearest_pass(passes, derived, waiter->next);
    join(pass ? pass : add_pass(passes, derived, read), waiter);
    return true;
}
