#include "read/ahead/fill.h"

#include "base/pool.h"
#include "base/units.h"
#include "read/ahead/load.h"

/* A fill starts once this many files have missed the cache, with no long pause between reads. */
#define FIRST_MISSES_NEEDED 24
#define LONG_PAUSE (5 * SECOND)

/* A fill that has to be repeated is being evicted, so the next waits for more misses. */
#define MISSES_NEEDED_GROWTH 16

/* How much a fill may fetch for each file that is read to its end, and for how long afterwards. */
#define CREDIT_PER_FILE (32 * MIB)
#define CREDIT_LASTS (1 * SECOND)

struct Fill {
    const ReadContext *context;
    int64_t column;
    Pool *worker;
    int64_t after; /* the worker's own: the last blob listed */

    pthread_mutex_t mutex; /* guards the rest; innermost */
    pthread_cond_t credited;
    uint64_t misses, misses_needed;
    uint64_t started_bytes, read_bytes;
    int64_t last_read_at;
    int64_t credit;
    bool running, closing;
};

Fill *fill_new(const ReadContext *context, int64_t column)
{
    Fill *fill = g_new(Fill, 1);
    *fill = (Fill){
        .context = context,
        .column = column,
        .worker = pool_new("fill", 1),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .credited = PTHREAD_COND_INITIALIZER,
        .misses_needed = FIRST_MISSES_NEEDED,
    };
    return fill;
}

void fill_free(Fill *fill)
{
    lock(&fill->mutex);
    fill->closing = true;
    pthread_cond_signal(&fill->credited);
    unlock(&fill->mutex);
    pool_free(fill->worker);
    g_free(fill);
}

static bool list_column(void *data, Catalog *catalog, GArray *blobs, GError **error)
{
    Fill *fill = data;
    if (!blob_list(catalog, fill->column, fill->after, LOAD_BATCH, blobs, error))
        return false;
    if (blobs->len > 0)
        fill->after = g_array_index(blobs, Blob, blobs->len - 1).id;
    return true;
}

static bool await_credit(void *data, uint64_t, uint64_t fetched)
{
    Fill *fill = data;
    g_autoptr(Lock) held = lock(&fill->mutex);
    fill->credit -= (int64_t)fetched;
    if (g_get_monotonic_time() - fill->last_read_at > CREDIT_LASTS)
        fill->credit = MIN(fill->credit, 0);
    while (fill->credit <= 0 && !fill->closing)
        pthread_cond_wait(&fill->credited, &fill->mutex);
    return !fill->closing;
}

static void forget_reads(Fill *fill)
{
    fill->misses = fill->started_bytes = fill->read_bytes = 0;
}

static void run(void *data)
{
    /* A failure is not reported: a reader that needs those bytes will meet it too. */
    Fill *fill = data;
    fill->after = 0;
    load_blobs(fill->context, &(LoadSource){list_column, await_credit, fill}, NULL);

    g_autoptr(Lock) held = lock(&fill->mutex);
    fill->running = false;
    fill->credit = 0;
    fill->misses_needed = MIN(fill->misses_needed * MISSES_NEEDED_GROWTH, UINT32_MAX);
    forget_reads(fill);
}

static bool is_due(const Fill *fill)
{
    return fill->misses >= fill->misses_needed && fill->read_bytes >= fill->started_bytes / 4;
}

void fill_notice(Fill *fill, const ReadEvent *event)
{
    if (read_context_column(fill->context, fill->column).set.bytes >
        cache_capacity(reader_cache(fill->context->reader)))
        return;

    g_autoptr(Lock) held = lock(&fill->mutex);
    int64_t now = g_get_monotonic_time();
    if (now - fill->last_read_at > LONG_PAUSE)
        forget_reads(fill);
    fill->last_read_at = now;

    fill->read_bytes += event->length;
    if (event->offset == 0) {
        fill->started_bytes += event->blob_length;
        fill->misses += event->waited;
    }
    if (!is_due(fill) || event->offset + event->length < event->blob_length)
        return;

    fill->credit += (int64_t)CREDIT_PER_FILE;
    pthread_cond_signal(&fill->credited);
    if (!fill->running)
        pool_push(fill->worker, run, fill);
    fill->running = true;
}
