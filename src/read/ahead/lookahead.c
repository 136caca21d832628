#include "read/ahead/lookahead.h"

#include "base/units.h"
#include "read/ahead/fill.h"
#include "read/ahead/order.h"
#include "read/ahead/runs.h"

#include <stdatomic.h>

#define MAX_FOLLOWERS 128
#define BLOBS_LISTED_AHEAD 512
#define BLOBS_AT_ONCE 128
#define FOLLOWER_TIMEOUT (30 * SECOND)

/* While reads keep coming, hits are collected for this long rather than each waking the thread. */
#define BATCH_DELAY (2 * MILLISECOND)

/* With no stream or plan, hits are of interest only this long after a miss. */
#define LISTEN_AFTER_MISS (1 * SECOND)

#define MAX_BACKLOG 65536

/* A stream that a cursor feeds. */
typedef struct {
    Stream *stream;
    OrderCursor cursor;
    int64_t read_at;
} Follower;

typedef struct {
    Detector *detector;
    Fill *fill;
    bool was_followed;
} ColumnWatch;

struct Lookahead {
    const ReadContext *context;
    Guessing guessing;
    Plans *plans;
    Runs *runs;
    _Atomic bool wants_hits;

    /* The thread's own. */
    GQueue followers;    /* most recently read first */
    GHashTable *columns; /* id -> ColumnWatch */
    int64_t missed_at;

    pthread_mutex_t mutex; /* guards the rest; innermost */
    pthread_cond_t changed;
    pthread_t thread;
    GArray *events;
    bool started, is_batching, woken, closing;
};

static void follower_free(void *data)
{
    Follower *follower = data;
    stream_free(follower->stream);
    g_free(follower);
}

static void watch_free(void *data)
{
    ColumnWatch *watch = data;
    detector_free(watch->detector);
    fill_free(watch->fill);
    g_free(watch);
}

static ColumnWatch *watch_of(Lookahead *lookahead, int64_t column)
{
    ColumnWatch *watch = g_hash_table_lookup(lookahead->columns, GSIZE_TO_POINTER(column));
    if (!watch) {
        watch = g_new0(ColumnWatch, 1);
        watch->detector = detector_new(read_context_column(lookahead->context, column).blob_count);
        watch->fill = fill_new(lookahead->context, column);
        g_hash_table_insert(lookahead->columns, GSIZE_TO_POINTER(column), watch);
    }
    return watch;
}

/* Lists more of what comes next, if that is needed, and says whether it did. */
static bool feed(Follower *follower, Catalog *catalog)
{
    if (follower->cursor.ended || stream_unfetched(follower->stream) >= BLOBS_LISTED_AHEAD)
        return false;
    g_autoptr(GArray) blobs = blob_array_new();
    cursor_next(&follower->cursor, catalog, BLOBS_AT_ONCE, blobs);
    for (unsigned i = 0; i < blobs->len; i++) {
        Blob *blob = &g_array_index(blobs, Blob, i);
        stream_append(follower->stream, blob, 0, blob->descriptor.length);
    }
    stream_run_ahead(follower->stream);
    return true;
}

static void start_following(Lookahead *lookahead, Catalog *catalog, ColumnWatch *watch,
                            OrderCursor cursor)
{
    Follower *follower = g_new(Follower, 1);
    *follower = (Follower){
        stream_new(lookahead->context, lookahead->guessing.lookahead, watch->was_followed),
        cursor,
        g_get_monotonic_time(),
    };
    watch->was_followed = true;
    g_queue_push_head(&lookahead->followers, follower);
    feed(follower, catalog);
}

static bool followers_notice(Lookahead *lookahead, const ReadEvent *event)
{
    for (GList *link = lookahead->followers.head; link; link = link->next) {
        Follower *follower = link->data;
        if (stream_notice(follower->stream, event)) {
            stream_run_ahead(follower->stream);
            follower->read_at = g_get_monotonic_time();
            g_queue_unlink(&lookahead->followers, link);
            g_queue_push_head_link(&lookahead->followers, link);
            return true;
        }
    }
    return false;
}

static void consider(Lookahead *lookahead, Catalog *catalog, const ReadEvent *event)
{
    if (event->waited && !event->exact)
        lookahead->missed_at = g_get_monotonic_time();
    if (plans_notice(lookahead->plans, event) || event->exact)
        return;

    ColumnWatch *watch = watch_of(lookahead, event->column);
    OrderCursor cursor;
    if (followers_notice(lookahead, event))
        detector_expected(watch->detector, event);
    else if (lookahead->guessing.lookahead > 0 && event->offset == 0 &&
             detector_unexpected(watch->detector, catalog, event, &cursor))
        start_following(lookahead, catalog, watch, cursor);
    else if (lookahead->guessing.fill)
        fill_notice(watch->fill, event);
}

static void drop_stale_followers(Lookahead *lookahead)
{
    int64_t now = g_get_monotonic_time();
    for (const Follower *last;
         (last = g_queue_peek_tail(&lookahead->followers)) &&
         (lookahead->followers.length > MAX_FOLLOWERS || now - last->read_at > FOLLOWER_TIMEOUT);)
        follower_free(g_queue_pop_tail(&lookahead->followers));
}

/* Returns whether there is more to do at once. If the catalog is busy, the reads are ignored. */
static bool work(Lookahead *lookahead, const GArray *events)
{
    g_autoptr(PooledCatalog) catalog =
        catalog_pool_take_briefly(lookahead->context->catalogs, NULL);
    if (!catalog)
        return false;

    bool busy = plans_advance(lookahead->plans, catalog);
    for (unsigned i = 0; i < events->len; i++)
        consider(lookahead, catalog, &g_array_index(events, ReadEvent, i));
    drop_stale_followers(lookahead);
    for (GList *link = lookahead->followers.head; link; link = link->next)
        busy |= feed(link->data, catalog);

    lookahead->wants_hits = lookahead->followers.length > 0 || plans_are_open(lookahead->plans) ||
                            g_get_monotonic_time() - lookahead->missed_at < LISTEN_AFTER_MISS;
    return busy;
}

/* Waits up to `pause` for reads, or without end if that is negative. NULL means closing. */
static GArray *take_events(Lookahead *lookahead, int64_t pause)
{
    g_autoptr(Lock) held = lock(&lookahead->mutex);
    lookahead->is_batching = pause >= 0;
    if (pause > 0 && !lookahead->woken)
        cond_wait_until(&lookahead->changed, &lookahead->mutex, g_get_monotonic_time() + pause);
    while (pause < 0 && !lookahead->woken && lookahead->events->len == 0)
        pthread_cond_wait(&lookahead->changed, &lookahead->mutex);
    lookahead->is_batching = true;
    lookahead->woken = false;
    if (lookahead->closing)
        return NULL;

    GArray *events = lookahead->events;
    lookahead->events = g_array_new(false, false, sizeof(ReadEvent));
    return events;
}

static void *run(void *data)
{
    Lookahead *lookahead = data;
    int64_t pause = 0;
    for (GArray *events; (events = take_events(lookahead, pause)); g_array_unref(events)) {
        if (work(lookahead, events))
            pause = 0;
        else
            pause = events->len > 0 ? BATCH_DELAY : -1;
    }
    return NULL;
}

/* Needs the mutex. */
static void wake(Lookahead *lookahead)
{
    if (!lookahead->started)
        lookahead->thread = thread_start("lookahead", run, lookahead);
    lookahead->started = true;
    lookahead->woken = true;
    pthread_cond_signal(&lookahead->changed);
}

static void plans_changed(void *data, const GError *)
{
    Lookahead *lookahead = data;
    g_autoptr(Lock) held = lock(&lookahead->mutex);
    lookahead->wants_hits = true;
    wake(lookahead);
}

void lookahead_notice(Lookahead *lookahead, const Blob *blob, const ReadEvent *event)
{
    const Object *object = blob->descriptor.object;
    if (!object || uri_is_local(object->uri) || event->length == 0)
        return;
    if (event->blob_length > SMALL_BLOB && !event->exact)
        runs_notice(lookahead->runs, blob, event);
    if ((event->exact || !event->waited) && !lookahead->wants_hits)
        return;
    g_autoptr(Lock) held = lock(&lookahead->mutex);
    if (lookahead->events->len < MAX_BACKLOG)
        g_array_append_val(lookahead->events, *event);
    if (event->waited || !lookahead->is_batching)
        wake(lookahead);
}

Lookahead *lookahead_new(const ReadContext *context, Guessing guessing)
{
    Lookahead *lookahead = g_new(Lookahead, 1);
    unsigned plan_rows = MAX(guessing.lookahead, GUESSING_DEFAULT.lookahead);
    *lookahead = (Lookahead){
        .context = context,
        .guessing = guessing,
        .plans = plans_new(context, plan_rows, (Done){plans_changed, lookahead}),
        .runs = runs_new(context),
        .columns = g_hash_table_new_full(NULL, NULL, NULL, watch_free),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .events = g_array_new(false, false, sizeof(ReadEvent)),
    };
    return lookahead;
}

void lookahead_free(Lookahead *lookahead)
{
    lock(&lookahead->mutex);
    lookahead->closing = lookahead->woken = true;
    pthread_cond_signal(&lookahead->changed);
    unlock(&lookahead->mutex);
    if (lookahead->started)
        pthread_join(lookahead->thread, NULL);

    g_queue_clear_full(&lookahead->followers, follower_free);
    g_hash_table_unref(lookahead->columns);
    runs_free(lookahead->runs);
    plans_free(lookahead->plans);
    g_array_unref(lookahead->events);
    g_free(lookahead);
}

Plans *lookahead_plans(Lookahead *lookahead)
{
    return lookahead->plans;
}
