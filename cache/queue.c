#include "cache/queue.h"

#include "base/error.h"

#include <stdatomic.h>
#include <string.h>

/* On an idle link small requests end sooner; on a busy one large ones cost less. */
#define SMALL_REQUEST (1 * MIB)
#define LARGE_REQUEST (2 * MIB)
#define BUSY_REQUESTS 64

/* The bytes in flight that hold back further guesses. They grow while requests end promptly, and
 * shrink when those take long, since then the link is full and more would only delay readers. */
#define MIN_FLIGHT (4 * MIB)
#define FIRST_FLIGHT (32 * MIB)
#define PROMPT_TRANSFER (500 * MILLISECOND)

struct Queue {
    Memory *memory;
    Writeback *writeback;
    uint64_t merge_gap;
    Fetcher fetcher;
    unsigned most_guessing; /* guesses leave some requests to readers that wait */
    _Atomic int64_t delay;

    /* Under Memory.mutex. */
    unsigned requests;
    unsigned finishing; /* requests that have ended, but whose thread is still in here */
    uint64_t flight_limit;
    bool stopped;
    pthread_cond_t drained;
};

/* One range of an object, of which only the extents are kept. */
typedef struct {
    Queue *queue;
    GQueue extents; /* those not yet whole, by offset */
    Object *object;
    uint64_t offset, end;
    uint64_t position;
    bool is_bulk; /* a load may give an extent another set meanwhile */
    int64_t started, answered;
} Request;

/* Gives an extent its bytes, which are in place, or its error. */
static void deliver(Queue *queue, Extent *extent, const GError *error)
{
    Memory *memory = queue->memory;
    g_autoptr(Extent) kept = extent_ref(extent);

    lock(&memory->mutex);
    GSList *waiters = g_steal_pointer(&extent->waiters);
    if (!error) {
        memory_move(memory, extent, extent->loads ? EXTENT_LOADING : EXTENT_AWAITED);
        memory->guessed_bytes += extent->guessed ? extent->range.length : 0;
        writeback_add(queue->writeback, extent);
        for (GSList *link = waiters; link; link = link->next)
            memory_serve(memory, extent, ((Waiter *)link->data)->length);
    } else {
        extent_end_loads(extent, error);
        extent->error = g_error_copy(error);
        if (waiters)
            memory_move(memory, extent, EXTENT_FAILED);
        else
            memory_drop(memory, extent);
    }
    unlock(&memory->mutex);

    for (GSList *link = waiters = g_slist_reverse(waiters); link; link = link->next) {
        Waiter *waiter = link->data;
        if (!error)
            memcpy(waiter->out, kept->bytes + (waiter->offset - kept->range.offset),
                   waiter->length);
        done_call(waiter->done, error);
    }
    g_slist_free_full(waiters, g_free);
}

static void note_answer(Request *request)
{
    Queue *queue = request->queue;
    request->answered = g_get_monotonic_time();

    /* Down at once and up slowly, so that queueing and handshakes count for little. */
    int64_t sample = request->answered - request->started;
    int64_t delay = queue->delay;
    queue->delay = delay == 0 || sample < delay ? sample : delay + (sample - delay) / 256;
}

/* Aligned by hand, since glibc before 2.38 cannot use a freed aligned block for the next. */
static void allocate(const Request *request, Extent *extent)
{
    uint8_t *block = extent->block = g_malloc(extent->range.length + (request->is_bulk ? PAGE : 0));
    extent->bytes = block + (request->is_bulk ? -(uintptr_t)block % PAGE : 0);
}

static void receive(void *data, const uint8_t *bytes, size_t count)
{
    Request *request = data;
    if (!request->answered)
        note_answer(request);

    uint64_t start = request->position;
    request->position += count;
    for (Extent *extent; (extent = g_queue_peek_head(&request->extents));) {
        uint64_t from = MAX(start, extent->range.offset);
        uint64_t to = MIN(request->position, extent_end(extent));
        if (from >= to)
            return;
        if (!extent->bytes)
            allocate(request, extent);
        memcpy(extent->bytes + (from - extent->range.offset), bytes + (from - start), to - from);
        if (to < extent_end(extent))
            return;
        deliver(request->queue, g_queue_pop_head(&request->extents), NULL);
    }
}

static void adapt_flight(Queue *queue, const Request *request)
{
    uint64_t length = request->end - request->offset;
    if (g_get_monotonic_time() - request->started < 4 * queue->delay + PROMPT_TRANSFER)
        queue->flight_limit = MIN(queue->flight_limit + length, CLAIM_LIMIT);
    else
        queue->flight_limit = MAX(queue->flight_limit - length / 2, MIN_FLIGHT);
}

static void close_request(Request *request, const GError *error)
{
    Queue *queue = request->queue;
    for (Extent *extent; (extent = g_queue_pop_head(&request->extents));) {
        g_assert(error);
        deliver(queue, extent, error);
    }

    lock(&queue->memory->mutex);
    queue->requests--;
    queue->finishing++;
    if (!error)
        adapt_flight(queue, request);
    unlock(&queue->memory->mutex);

    object_unref(request->object);
    g_free(request);
}

static void leave(Queue *queue)
{
    g_autoptr(Lock) held = lock(&queue->memory->mutex);
    if (--queue->finishing == 0 && queue->requests == 0)
        pthread_cond_signal(&queue->drained);
}

static void request_done(void *data, const GError *error)
{
    Queue *queue = ((Request *)data)->queue;
    close_request(data, error);
    queue_run(queue);
    leave(queue);
}

static Extent *next_to_fetch(Queue *queue)
{
    Memory *memory = queue->memory;
    bool may_guess = queue->stopped || (queue->requests < queue->most_guessing &&
                                        memory->bytes[EXTENT_FETCHING] < queue->flight_limit);
    if (queue->requests >= queue->fetcher.most)
        return NULL;

    Extent *extent = NULL;
    for (ExtentState state = 0; !extent && state <= (may_guess ? EXTENT_TO_LOAD : EXTENT_DEMANDED);
         state++)
        extent = g_queue_peek_head(&memory->lists[state]);
    return extent;
}

/* The most urgent extent, and the queued ones that follow it closely. */
static Request *take_request(Queue *queue, bool *stopped)
{
    Memory *memory = queue->memory;
    g_autoptr(Lock) held = lock(&memory->mutex);
    Extent *extent = next_to_fetch(queue);
    if (!extent)
        return NULL;

    Request *request = g_new(Request, 1);
    *request = (Request){
        .queue = queue,
        .object = object_ref(extent->range.object),
        .offset = extent->range.offset,
        .position = extent->range.offset,
        .is_bulk = extent->range.set.is_bulk,
        .started = g_get_monotonic_time(),
    };
    bool large = queue->requests >= BUSY_REQUESTS;
    uint64_t limit = request->offset + (large ? LARGE_REQUEST : SMALL_REQUEST);
    do {
        memory_move(memory, extent, EXTENT_FETCHING);
        g_queue_push_tail(&request->extents, extent);
        request->end = extent_end(extent);
        extent = memory_find(memory, request->object, request->end);
    } while (extent && extent_is_queued(extent) && extent_end(extent) <= limit &&
             extent->range.offset - request->end <= queue->merge_gap);

    queue->requests++;
    *stopped = queue->stopped;
    return request;
}

void queue_run(Queue *queue)
{
    bool stopped;
    for (Request *request; (request = take_request(queue, &stopped));) {
        if (stopped) {
            g_autoptr(GError) error = NULL;
            fail(&error, ERROR_UNAVAILABLE, "%s: rowfs is stopping", request->object->uri);
            close_request(request, error);
            leave(queue);
        } else {
            queue->fetcher.fetch(queue->fetcher.data, request->object, request->offset,
                                 request->end - request->offset,
                                 (Sink){receive, {request_done, request}});
        }
    }
}

bool queue_is_backed_up(const Queue *queue)
{
    const Memory *memory = queue->memory;
    return memory->bytes[EXTENT_GUESSED] > queue->flight_limit ||
           memory->lists[EXTENT_GUESSED].length > 8 * queue->most_guessing;
}

Queue *queue_new(Memory *memory, Writeback *writeback, uint64_t merge_gap, Fetcher fetcher)
{
    Queue *queue = g_new(Queue, 1);
    *queue = (Queue){
        .memory = memory,
        .writeback = writeback,
        .merge_gap = merge_gap,
        .fetcher = fetcher,
        .most_guessing = fetcher.most * 4 / 5,
        .flight_limit = FIRST_FLIGHT,
        .drained = PTHREAD_COND_INITIALIZER,
    };
    return queue;
}

void queue_stop(Queue *queue)
{
    lock(&queue->memory->mutex);
    queue->stopped = true;
    unlock(&queue->memory->mutex);
    queue_run(queue);
}

void queue_free(Queue *queue)
{
    queue_stop(queue);
    lock(&queue->memory->mutex);
    while (queue->requests > 0 || queue->finishing > 0)
        pthread_cond_wait(&queue->drained, &queue->memory->mutex);
    unlock(&queue->memory->mutex);
    g_free(queue);
}

int64_t queue_delay(Queue *queue)
{
    return queue->delay;
}
