#include "read/ahead/runs.h"

#include "read/object/window.h"

#define RUNS 256

/* The kernel's readahead arrives in any order, and players hop between nearby tracks. */
#define SLACK (2 * MIB)

/* Once a reader has read files from start to end, the next ones that it starts are fetched whole at
 * once. Each such file allows twice its size to be fetched so, which bounds what can be wasted. */
#define MAX_WHOLE (32 * MIB)
#define MAX_WHOLE_CREDIT (256 * MIB)

/* A video player that seeks in a very large file reads on for a few megabytes, so those are fetched
 * at once. The credit for that is restored only by runs that do read on. */
#define HEAD_START_READS 24
#define HEAD_START_SHARE 256
#define MAX_HEAD_START (3 * MIB)
#define MAX_HEAD_START_CREDIT (8 * MIB)

typedef struct {
    int64_t blob;
    uint64_t next;    /* the end of its furthest read */
    uint64_t fetched; /* how far it has been asked for */
    uint64_t read;    /* bytes, in all */
    uint64_t used_at;
    Window window;
} Run;

struct Runs {
    const ReadContext *context;

    pthread_mutex_t mutex; /* guards the rest; taken before the cache's */
    Run all[RUNS];
    uint64_t clock;
    uint64_t whole_credit, head_start_credit;
};

Runs *runs_new(const ReadContext *context)
{
    Runs *runs = g_new(Runs, 1);
    *runs = (Runs){
        .context = context,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .head_start_credit = MAX_HEAD_START_CREDIT,
    };
    return runs;
}

void runs_free(Runs *runs)
{
    g_free(runs);
}

static bool continues(const Run *run, const ReadEvent *event)
{
    return run->blob == event->blob && event->offset + SLACK >= run->next &&
           event->offset <= MAX(run->next + SLACK, run->fetched);
}

static uint64_t first_window(Runs *runs, const ReadEvent *event)
{
    uint64_t whole = MIN(event->blob_length, MAX_WHOLE);
    if (event->offset == 0 && whole <= runs->whole_credit) {
        runs->whole_credit -= whole;
        return whole;
    }
    if (!event->waited || event->blob_length < BULK_BLOB)
        return 0;
    uint64_t wanted = MIN(HEAD_START_READS * event->length, event->blob_length / HEAD_START_SHARE);
    uint64_t window = MIN(wanted, MIN(MAX_HEAD_START, runs->head_start_credit)) / PAGE * PAGE;
    runs->head_start_credit -= window;
    return window;
}

static Run start_run(Runs *runs, const ReadEvent *event)
{
    /* The first read of a run always waits, so that does not widen the window. */
    Run run = {.blob = event->blob, .window = window_start(first_window(runs, event))};
    window_read(&run.window, event->length, false);
    return run;
}

static Run *follow(Runs *runs, const ReadEvent *event)
{
    Run *stalest = runs->all;
    for (Run *run = runs->all; run < runs->all + RUNS; run++) {
        if (continues(run, event)) {
            window_read(&run->window, event->length, event->waited);
            runs->head_start_credit =
                MIN(runs->head_start_credit + event->length, MAX_HEAD_START_CREDIT);
            return run;
        }
        if (run->used_at < stalest->used_at)
            stalest = run;
    }
    *stalest = start_run(runs, event);
    return stalest;
}

static void run_ahead(const Runs *runs, Run *run, const Blob *blob)
{
    Cache *cache = reader_cache(runs->context->reader);
    for (uint64_t due;
         (due = MIN(window_due(&run->window), blob->descriptor.length - run->fetched)) > 0;) {
        g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(CacheRange));
        read_context_locate(runs->context, blob, run->fetched, due, ranges);
        if (!window_spend(&run->window, due,
                          cache_prefetch(cache, (CacheRange *)ranges->data, ranges->len)))
            return;
        run->fetched += due;
    }
}

void runs_notice(Runs *runs, const Blob *blob, const ReadEvent *event)
{
    g_autoptr(Lock) held = lock(&runs->mutex);
    Run *run = follow(runs, event);
    run->used_at = ++runs->clock;
    run->next = MAX(run->next, event->offset + event->length);
    run->fetched = MAX(run->fetched, run->next);
    run->read += event->length;

    if (run->read < event->blob_length) {
        run_ahead(runs, run, blob);
    } else {
        runs->whole_credit = MIN(runs->whole_credit + 2 * event->blob_length, MAX_WHOLE_CREDIT);
        *run = (Run){};
    }
}
