#include "read/ahead/within.h"

#include "read/ahead/pace.h"

#define RUNS 256

/* The kernel's readahead arrives in any order, and players hop between nearby tracks. */
#define SLACK (2 * MIB)

/* Once a reader has read files from start to end, the next ones that it starts are fetched whole
 * at once. Each earns twice its size towards that, which bounds what a change of habit wastes. */
#define MAX_WHOLE (32 * MIB)
#define MAX_WHOLE_CREDIT (256 * MIB)

/* A player that seeks in a very large file goes on for a few megabytes, so it is given a head
 * start. Runs that go on earn those back, and so a reader of scattered pieces soon gets none. */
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
    Pace pace;
} Run;

struct Within {
    const ReadContext *context;

    pthread_mutex_t mutex; /* guards the rest; taken before the cache's */
    Run runs[RUNS];
    uint64_t clock;
    uint64_t whole_credit, head_start_credit;
};

Within *within_new(const ReadContext *context)
{
    Within *within = g_new(Within, 1);
    *within = (Within){
        .context = context,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .head_start_credit = MAX_HEAD_START_CREDIT,
    };
    return within;
}

void within_free(Within *within)
{
    g_free(within);
}

static bool continues(const Run *run, const Touch *touch)
{
    return run->blob == touch->blob && touch->offset + SLACK >= run->next &&
           touch->offset <= MAX(run->next + SLACK, run->fetched);
}

static uint64_t first_window(Within *within, const Touch *touch)
{
    uint64_t whole = MIN(touch->blob_length, MAX_WHOLE);
    if (touch->offset == 0 && whole <= within->whole_credit) {
        within->whole_credit -= whole;
        return whole;
    }
    if (!touch->waited || touch->blob_length < BULK_BLOB)
        return 0;
    uint64_t wanted = MIN(HEAD_START_READS * touch->length, touch->blob_length / HEAD_START_SHARE);
    uint64_t window = MIN(wanted, MIN(MAX_HEAD_START, within->head_start_credit)) / PAGE * PAGE;
    within->head_start_credit -= window;
    return window;
}

static Run start_run(Within *within, const Touch *touch)
{
    /* One read proves nothing, so its wait widens no window. */
    Run run = {.blob = touch->blob, .pace = pace_start(first_window(within, touch))};
    pace_read(&run.pace, touch->length, false);
    return run;
}

static Run *follow(Within *within, const Touch *touch)
{
    Run *stalest = within->runs;
    for (Run *run = within->runs; run < within->runs + RUNS; run++) {
        if (continues(run, touch)) {
            pace_read(&run->pace, touch->length, touch->waited);
            within->head_start_credit =
                MIN(within->head_start_credit + touch->length, MAX_HEAD_START_CREDIT);
            return run;
        }
        if (run->used_at < stalest->used_at)
            stalest = run;
    }
    *stalest = start_run(within, touch);
    return stalest;
}

static void run_ahead(const Within *within, Run *run, const Blob *blob)
{
    Cache *cache = reader_cache(within->context->reader);
    for (uint64_t due;
         (due = MIN(pace_due(&run->pace), blob->descriptor.length - run->fetched)) > 0;) {
        g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(CacheRange));
        read_context_locate(within->context, blob, run->fetched, due, ranges);
        if (!pace_spend(&run->pace, due,
                        cache_prefetch(cache, (CacheRange *)ranges->data, ranges->len)))
            return;
        run->fetched += due;
    }
}

void within_notice(Within *within, const Blob *blob, const Touch *touch)
{
    g_autoptr(Lock) held = lock(&within->mutex);
    Run *run = follow(within, touch);
    run->used_at = ++within->clock;
    run->next = MAX(run->next, touch->offset + touch->length);
    run->fetched = MAX(run->fetched, run->next);
    run->read += touch->length;

    if (run->read < touch->blob_length) {
        run_ahead(within, run, blob);
    } else {
        within->whole_credit = MIN(within->whole_credit + 2 * touch->blob_length, MAX_WHOLE_CREDIT);
        *run = (Run){};
    }
}
