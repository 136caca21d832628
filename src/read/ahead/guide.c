#include "read/ahead/guide.h"

#include "base/units.h"
#include "read/ahead/fill.h"
#include "read/ahead/order.h"

#include <stdatomic.h>

#define MAX_FOLLOWERS 128
#define FOLLOWER_RESERVE 512
#define BLOBS_AT_ONCE 128
#define FOLLOWER_LASTS (30 * SECOND)

/* While reads keep coming, hits are collected for this long rather than each waking the thread. */
#define NAP (2 * MILLISECOND)

/* With no stream or plan, hits are of interest only this long after a miss. */
#define LISTEN_AFTER_MISS (1 * SECOND)

#define MAX_BACKLOG 65536

/* A stream that a cursor feeds. */
typedef struct {
    Stream *stream;
    Cursor cursor;
    int64_t read_at;
} Follower;

typedef struct {
    Detector *detector;
    Fill *fill;
    bool was_followed;
} ColumnWatch;

struct Guide {
    const ReadContext *context;
    Guessing guessing;
    Plans *plans;
    _Atomic bool wants_hits;

    /* The thread's own. */
    GQueue followers;    /* most recently read first */
    GHashTable *columns; /* id -> ColumnWatch */
    int64_t missed_at;

    pthread_mutex_t mutex; /* guards the rest; innermost */
    pthread_cond_t changed;
    pthread_t thread;
    GArray *touches;
    bool started, napping, woken, closing;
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

static ColumnWatch *watch_of(Guide *guide, int64_t column)
{
    ColumnWatch *watch = g_hash_table_lookup(guide->columns, GSIZE_TO_POINTER(column));
    if (!watch) {
        watch = g_new0(ColumnWatch, 1);
        watch->detector = detector_new(read_context_column(guide->context, column).blob_count);
        watch->fill = fill_new(guide->context, column);
        g_hash_table_insert(guide->columns, GSIZE_TO_POINTER(column), watch);
    }
    return watch;
}

/* Lists more of what comes next, if that is needed, and says whether it did. */
static bool feed(Follower *follower, Catalog *catalog)
{
    if (follower->cursor.ended || stream_reserve(follower->stream) >= FOLLOWER_RESERVE)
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

static void start_following(Guide *guide, Catalog *catalog, ColumnWatch *watch, Cursor cursor)
{
    Follower *follower = g_new(Follower, 1);
    *follower = (Follower){
        stream_new(guide->context, guide->guessing.lookahead, watch->was_followed),
        cursor,
        g_get_monotonic_time(),
    };
    watch->was_followed = true;
    g_queue_push_head(&guide->followers, follower);
    feed(follower, catalog);
}

static bool followers_notice(Guide *guide, const Touch *touch)
{
    for (GList *link = guide->followers.head; link; link = link->next) {
        Follower *follower = link->data;
        if (stream_notice(follower->stream, touch)) {
            stream_run_ahead(follower->stream);
            follower->read_at = g_get_monotonic_time();
            g_queue_unlink(&guide->followers, link);
            g_queue_push_head_link(&guide->followers, link);
            return true;
        }
    }
    return false;
}

static void consider(Guide *guide, Catalog *catalog, const Touch *touch)
{
    if (touch->waited && !touch->exact)
        guide->missed_at = g_get_monotonic_time();
    if (plans_notice(guide->plans, touch) || touch->exact)
        return;

    ColumnWatch *watch = watch_of(guide, touch->column);
    Cursor cursor;
    if (followers_notice(guide, touch))
        detector_expected(watch->detector, touch);
    else if (guide->guessing.lookahead > 0 && touch->offset == 0 &&
             detector_unexpected(watch->detector, catalog, touch, &cursor))
        start_following(guide, catalog, watch, cursor);
    else if (guide->guessing.fill)
        fill_notice(watch->fill, touch);
}

static void drop_stale_followers(Guide *guide)
{
    int64_t now = g_get_monotonic_time();
    for (const Follower *last;
         (last = g_queue_peek_tail(&guide->followers)) &&
         (guide->followers.length > MAX_FOLLOWERS || now - last->read_at > FOLLOWER_LASTS);)
        follower_free(g_queue_pop_tail(&guide->followers));
}

/* Returns whether there is more to do at once. Without a catalog there is only no guessing. */
static bool work(Guide *guide, const GArray *touches)
{
    g_autoptr(PooledCatalog) catalog = catalog_pool_take_briefly(guide->context->catalogs, NULL);
    if (!catalog)
        return false;

    bool busy = plans_advance(guide->plans, catalog);
    for (unsigned i = 0; i < touches->len; i++)
        consider(guide, catalog, &g_array_index(touches, Touch, i));
    drop_stale_followers(guide);
    for (GList *link = guide->followers.head; link; link = link->next)
        busy |= feed(link->data, catalog);

    guide->wants_hits = guide->followers.length > 0 || plans_are_open(guide->plans) ||
                        g_get_monotonic_time() - guide->missed_at < LISTEN_AFTER_MISS;
    return busy;
}

/* Waits up to `pause` for news, or without end if that is negative. NULL means closing. */
static GArray *take_touches(Guide *guide, int64_t pause)
{
    g_autoptr(Lock) held = lock(&guide->mutex);
    guide->napping = pause >= 0;
    if (pause > 0 && !guide->woken)
        cond_wait_until(&guide->changed, &guide->mutex, g_get_monotonic_time() + pause);
    while (pause < 0 && !guide->woken && guide->touches->len == 0)
        pthread_cond_wait(&guide->changed, &guide->mutex);
    guide->napping = true;
    guide->woken = false;
    if (guide->closing)
        return NULL;

    GArray *touches = guide->touches;
    guide->touches = g_array_new(false, false, sizeof(Touch));
    return touches;
}

static void *run(void *data)
{
    Guide *guide = data;
    int64_t pause = 0;
    for (GArray *touches; (touches = take_touches(guide, pause)); g_array_unref(touches)) {
        if (work(guide, touches))
            pause = 0;
        else
            pause = touches->len > 0 ? NAP : -1;
    }
    return NULL;
}

/* Needs the mutex. */
static void wake(Guide *guide)
{
    if (!guide->started)
        guide->thread = thread_start("guide", run, guide);
    guide->started = true;
    guide->woken = true;
    pthread_cond_signal(&guide->changed);
}

static void plans_changed(void *data, const GError *)
{
    Guide *guide = data;
    g_autoptr(Lock) held = lock(&guide->mutex);
    guide->wants_hits = true;
    wake(guide);
}

void guide_notice(Guide *guide, const Touch *touch)
{
    if ((touch->exact || !touch->waited) && !guide->wants_hits)
        return;
    g_autoptr(Lock) held = lock(&guide->mutex);
    if (guide->touches->len < MAX_BACKLOG)
        g_array_append_val(guide->touches, *touch);
    if (touch->waited || !guide->napping)
        wake(guide);
}

Guide *guide_new(const ReadContext *context, Guessing guessing)
{
    Guide *guide = g_new(Guide, 1);
    unsigned plan_rows = MAX(guessing.lookahead, GUESSING_DEFAULT.lookahead);
    *guide = (Guide){
        .context = context,
        .guessing = guessing,
        .plans = plans_new(context, plan_rows, (Done){plans_changed, guide}),
        .columns = g_hash_table_new_full(NULL, NULL, NULL, watch_free),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .touches = g_array_new(false, false, sizeof(Touch)),
    };
    return guide;
}

void guide_free(Guide *guide)
{
    lock(&guide->mutex);
    guide->closing = guide->woken = true;
    pthread_cond_signal(&guide->changed);
    unlock(&guide->mutex);
    if (guide->started)
        pthread_join(guide->thread, NULL);

    g_queue_clear_full(&guide->followers, follower_free);
    g_hash_table_unref(guide->columns);
    plans_free(guide->plans);
    g_array_unref(guide->touches);
    g_free(guide);
}

Plans *guide_plans(Guide *guide)
{
    return guide->plans;
}
