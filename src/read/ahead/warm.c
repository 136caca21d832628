#include "read/ahead/warm.h"

#include "base/error.h"
#include "base/units.h"
#include "catalog/tree/tree.h"
#include "read/ahead/load.h"

#include <inttypes.h>
#include <sys/stat.h>

#define ABANDONED_AFTER (3 * SECOND)
#define ADVICE "warm less, or mount with a larger --cache-size"

struct Warm {
    const ReadContext *context;
    uint64_t *entries;
    size_t count;
    pthread_t thread;
    Progress progress;
    _Atomic int64_t asked_at;

    /* The job's own: where its walk has come to. */
    size_t current;
    uint64_t cursor; /* 0: before the current entry */

    pthread_mutex_t mutex; /* guards the rest; innermost */
    pthread_cond_t changed;
    bool ended;
    GError *error;
};

static bool is_wanted(const Warm *warm)
{
    return g_get_monotonic_time() - warm->asked_at < ABANDONED_AFTER;
}

/* Appends blobs of the current entry, and moves on to the next once it has no more. */
static bool list_current(Warm *warm, Catalog *catalog, GArray *blobs, GError **error)
{
    Entry entry;
    if (!tree_get(catalog, warm->entries[warm->current], &entry, error))
        return false;

    if (S_ISDIR(entry.mode)) {
        warm->cursor = warm->cursor ? warm->cursor : entry.id;
        if (!tree_walk(catalog, entry.id, TREE_BY_ID, &warm->cursor, LOAD_BATCH - blobs->len, blobs,
                       error))
            return false;
        if (blobs->len == LOAD_BATCH)
            return true;
    } else if (S_ISREG(entry.mode)) {
        Blob blob;
        if (!blob_get(catalog, entry.blob, &blob, error))
            return false;
        g_array_append_val(blobs, blob);
    }
    warm->current++;
    warm->cursor = 0;
    return true;
}

static bool list_entries(void *data, Catalog *catalog, GArray *blobs, GError **error)
{
    Warm *warm = data;
    while (warm->current < warm->count && blobs->len < LOAD_BATCH)
        if (!list_current(warm, catalog, blobs, error))
            return false;
    return true;
}

typedef struct {
    uint64_t files, bytes; /* the remote ones */
    uint64_t missing;      /* files that are not wholly on disk */
} Survey;

static void survey_blob(const ReadContext *context, const Blob *blob, Survey *survey)
{
    const Descriptor *value = &blob->descriptor;
    if (!value->object || uri_is_local(value->object->uri))
        return;
    CacheRange range = reader_locate_whole(context->reader, value, read_context_set(context, blob));
    survey->files++;
    survey->bytes += value->length;
    survey->missing += !cache_keep(reader_cache(context->reader), &range);
}

/* Also keeps what is on disk from being evicted for the rest. */
static bool take_survey(Warm *warm, Survey *survey, GError **error)
{
    g_autoptr(PooledCatalog) catalog = catalog_pool_take(warm->context->catalogs, error);
    if (!catalog)
        return false;
    *survey = (Survey){};
    for (warm->current = 0; warm->current < warm->count;) {
        g_autoptr(GArray) blobs = blob_array_new();
        if (!list_entries(warm, catalog, blobs, error))
            return false;
        for (unsigned i = 0; i < blobs->len; i++)
            survey_blob(warm->context, &g_array_index(blobs, Blob, i), survey);
    }
    warm->current = 0;
    return true;
}

static bool proceed(void *data, uint64_t bytes, uint64_t)
{
    Warm *warm = data;
    warm->progress.bytes_done = MIN(warm->progress.bytes_done + bytes, warm->progress.bytes_total);
    return is_wanted(warm);
}

static bool warm_all(Warm *warm, GError **error)
{
    Survey survey;
    if (!take_survey(warm, &survey, error))
        return false;
    if (survey.missing == 0)
        return true;

    uint64_t capacity = cache_capacity(reader_cache(warm->context->reader));
    if (capacity == 0)
        return fail(error, ERROR_FAILED,
                    "the mount has no disk cache now; see its log, --cache-dir and --cache-size");
    g_autofree char *needed = g_format_size_full(survey.bytes, G_FORMAT_SIZE_IEC_UNITS);
    g_autofree char *limit = g_format_size_full(capacity, G_FORMAT_SIZE_IEC_UNITS);
    if (survey.bytes > capacity)
        return fail(error, ERROR_FAILED, "%s do not fit a cache that holds %s; " ADVICE, needed,
                    limit);

    /* What the files take on disk is known only once they are there. */
    warm->progress.bytes_total = survey.bytes;
    if (!load_blobs(warm->context, &(LoadSource){list_entries, proceed, warm}, error))
        return false;
    if (!is_wanted(warm))
        return fail(error, ERROR_FAILED, "warming stopped while it was not watched");
    if (!take_survey(warm, &survey, error))
        return false;
    return survey.missing == 0 ||
           fail(error, ERROR_FAILED,
                "%" PRIu64 " of %" PRIu64
                " files did not stay in the cache: it holds %s, and their "
                "%s share that with what is stored between them, and with other readers; " ADVICE,
                survey.missing, survey.files, limit, needed);
}

static void *run(void *data)
{
    Warm *warm = data;
    GError *error = NULL;
    warm_all(warm, &error);

    g_autoptr(Lock) held = lock(&warm->mutex);
    warm->ended = true;
    warm->error = error;
    pthread_cond_signal(&warm->changed);
    return NULL;
}

Warm *warm_start(const ReadContext *context, const uint64_t *entries, size_t count)
{
    Warm *warm = g_new(Warm, 1);
    *warm = (Warm){
        .context = context,
        .entries = g_memdup2(entries, count * sizeof *entries),
        .count = count,
        .asked_at = g_get_monotonic_time(),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    warm->thread = thread_start("warm", run, warm);
    return warm;
}

void warm_free(Warm *warm)
{
    warm->asked_at = -ABANDONED_AFTER;
    pthread_join(warm->thread, NULL);
    g_clear_error(&warm->error);
    g_free(warm->entries);
    g_free(warm);
}

const Progress *warm_progress(const Warm *warm)
{
    return &warm->progress;
}

bool warm_wait(Warm *warm, int64_t timeout, GError **error)
{
    /* Once it has lapsed the job may have stopped short, so a late question cannot revive it. */
    int64_t now = g_get_monotonic_time();
    if (is_wanted(warm))
        warm->asked_at = now;

    g_autoptr(Lock) held = lock(&warm->mutex);
    while (!warm->ended && cond_wait_until(&warm->changed, &warm->mutex, now + timeout))
        continue;
    if (warm->error)
        g_propagate_error(error, g_error_copy(warm->error));
    return warm->ended;
}

bool warm_is_abandoned(Warm *warm)
{
    g_autoptr(Lock) held = lock(&warm->mutex);
    return warm->ended && !is_wanted(warm);
}
