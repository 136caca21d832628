#include "store/versions.h"

#include "store/http/probe.h"
#include "store/local/local.h"
#include "store/store.h"

/* Probes run in lanes, each of which starts its next when one ends. So a million names need no
 * million requests in memory, and the first error ends the job. */
typedef struct {
    Service *const *services;
    const Object *wanted;
    size_t count;
    GPtrArray *objects;
    atomic_size_t next;
} Batch;

typedef struct {
    Batch *batch;
    size_t index;
    Done done;
} Lane;

static void probed(void *data, Object *object, const Link *link, const GError *error);

static void advance(Lane *lane)
{
    Batch *batch = lane->batch;
    while ((lane->index = batch->next++) < batch->count) {
        const Object *wanted = &batch->wanted[lane->index];
        if (!uri_is_local(wanted->uri)) {
            probe_start(batch->services[uri_scheme(wanted->uri)], wanted, probed, lane);
            return;
        }
    }
    done_call(lane->done, NULL);
}

static void probed(void *data, Object *object, const Link *, const GError *error)
{
    Lane *lane = data;
    if (error) {
        lane->batch->next = lane->batch->count;
        done_call(lane->done, error);
        return;
    }
    lane->batch->objects->pdata[lane->index] = object_ref(object);
    advance(lane);
}

static void unref_if_found(void *object)
{
    if (object)
        object_unref(object);
}

GPtrArray *versions_find(Service *const *services, const Object *wanted, size_t count,
                         GError **error)
{
    g_autoptr(GPtrArray) objects = g_ptr_array_new_with_free_func(unref_if_found);
    g_ptr_array_set_size(objects, (int)count);
    for (size_t i = 0; i < count; i++)
        if (uri_is_local(wanted[i].uri) && !(objects->pdata[i] = local_stat(wanted[i].uri, error)))
            return NULL;

    Batch batch = {services, wanted, count, objects};
    Lane lanes[STORE_MAX_REQUESTS];
    Latch latch = LATCH_INIT;
    for (size_t i = 0; i < G_N_ELEMENTS(lanes) && batch.next < count; i++) {
        lanes[i] = (Lane){.batch = &batch, .done = latch_add(&latch)};
        advance(&lanes[i]);
    }
    return latch_wait(&latch, error) ? g_steal_pointer(&objects) : NULL;
}
