#include "cache/writeback.h"

#include "base/error.h"

/* A batch is one change of the index, so small extents wait a little for others. */
#define BATCH_BYTES (4 * MIB)
#define BATCH_EXTENTS 512
#define LINGER (20 * MILLISECOND)

#define RECORD_READS_EVERY (1 * SECOND)

struct Writeback {
    Memory *memory;
    Disk *disk;
    pthread_t thread;
    bool started;

    pthread_cond_t changed;
    uint64_t added; /* bytes since the queue was last empty */
    bool closing;
};

void extent_end_loads(Extent *extent, const GError *error)
{
    for (GSList *link = extent->loads; link; link = link->next) {
        CacheLoad *load = link->data;
        load->pending -= extent->range.length;
        if (error && !load->error)
            load->error = g_error_copy(error);
        pthread_cond_signal(&load->progressed);
    }
    g_clear_slist(&extent->loads, NULL);
}

static void await_batch(Writeback *writeback)
{
    Memory *memory = writeback->memory;
    int64_t idle_deadline = g_get_monotonic_time() + RECORD_READS_EVERY;
    while (!writeback->closing && writeback->added < BATCH_BYTES) {
        const Extent *first = g_queue_peek_head(&memory->unwritten);
        if (!cond_wait_until(&writeback->changed, &memory->mutex,
                             first ? first->arrived + LINGER : idle_deadline))
            return;
    }
}

static size_t take_batch(Writeback *writeback, Extent **extents, Offer *offers)
{
    GQueue *queue = &writeback->memory->unwritten;
    size_t count = 0;
    for (uint64_t bytes = 0; queue->head && bytes < BATCH_BYTES && count < BATCH_EXTENTS; count++) {
        Extent *extent = g_steal_pointer(&g_queue_pop_head_link(queue)->data);
        extents[count] = extent_ref(extent);
        offers[count] = (Offer){extent->range, extent->bytes, extent->replaces, extent->guessed};
        bytes += extent->range.length;
    }
    if (!queue->head)
        writeback->added = 0;
    return count;
}

static void end_write(Memory *memory, Extent *extent, bool taken)
{
    g_autoptr(GError) error = NULL;
    if (extent->loads && !taken)
        fail(&error, ERROR_FAILED, "%s: the cache could not keep it", extent->range.object->uri);
    extent_end_loads(extent, error);

    /* Otherwise it has been dropped meanwhile. */
    if (extent->unwritten) {
        extent->unwritten = false;
        memory_settle(memory, extent, taken);
    }
    extent_unref(extent);
}

static void *write_batches(void *data)
{
    Writeback *writeback = data;
    Memory *memory = writeback->memory;
    Extent *extents[BATCH_EXTENTS];
    Offer offers[BATCH_EXTENTS];

    g_autoptr(Lock) held = lock(&memory->mutex);
    for (bool last = false; !last;) {
        await_batch(writeback);
        size_t count = take_batch(writeback, extents, offers);
        last = writeback->closing && count == 0;

        unlock(held);
        disk_write(writeback->disk, offers, count);
        uint64_t capacity = count > 0 ? disk_capacity(writeback->disk) : 0;
        lock(held);

        for (size_t i = 0; i < count; i++) {
            extents[i]->is_kept = offers[i].taken && offers[i].range.set.bytes <= capacity;
            end_write(memory, extents[i], offers[i].taken);
        }
    }
    return NULL;
}

Writeback *writeback_new(Memory *memory, Disk *disk)
{
    Writeback *writeback = g_new(Writeback, 1);
    *writeback = (Writeback){.memory = memory, .disk = disk, .changed = PTHREAD_COND_INITIALIZER};
    return writeback;
}

void writeback_free(Writeback *writeback)
{
    lock(&writeback->memory->mutex);
    writeback->closing = true;
    pthread_cond_signal(&writeback->changed);
    unlock(&writeback->memory->mutex);

    if (writeback->started)
        pthread_join(writeback->thread, NULL);
    g_free(writeback);
}

void writeback_wake(Writeback *writeback)
{
    if (!writeback->started)
        writeback->thread = thread_start("cache-write", write_batches, writeback);
    writeback->started = true;
}

void writeback_add(Writeback *writeback, Extent *extent)
{
    GQueue *queue = &writeback->memory->unwritten;
    extent->unwritten = true;
    extent->arrived = g_get_monotonic_time();
    extent->write_link.data = extent;
    g_queue_push_tail_link(queue, &extent->write_link);

    writeback->added += extent->range.length;
    writeback_wake(writeback);
    if (queue->length == 1 || writeback->added >= BATCH_BYTES)
        pthread_cond_signal(&writeback->changed);
}
