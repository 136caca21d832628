#include "ops/index/ingest.h"

#include "base/error.h"
#include "base/parallel.h"
#include "base/pool.h"
#include "base/units.h"

/* Batches that may be scanned ahead of the one being written. Each holds a little memory or one
 * file descriptor meanwhile. */
#define WINDOW 64

#define MAX_LOCAL_THREADS 8

/* Objects this small cost a round trip and little else, so the whole window is read at once. */
#define SMALL_BATCH MIB

/* For all threads together. */
#define COPY_WINDOW (64 * MIB)

typedef struct Run Run;

typedef struct {
    Run *run;
    ScanJob batch;
} Slot;

struct Run {
    ScanContext *context;
    Harvest *harvest;
    Pool *pool;
    const Pending *next, *end; /* the objects that no batch has yet */
    Slot slots[WINDOW];        /* a ring */
    size_t started, written;

    GError *error; /* the first: whoever turns `context->stop` on sets it */
};

/* Takes `error`. Returns whether it was the first. */
static bool stop(Run *run, GError *error)
{
    bool first = !atomic_exchange(&run->context->stop, true);
    if (first)
        run->error = error;
    else
        g_error_free(error);
    return first;
}

static void scan_slot(void *data)
{
    Slot *slot = data;
    Run *run = slot->run;
    GError *error = NULL;
    if (!run->context->stop && !scan_job_run(&slot->batch, run->context, &error) &&
        stop(run, error)) {
        run->harvest->scan_failed = true;
        /* The other scans may be waiting for a slow server. */
        reader_stop(run->context->indexer->reader);
    }
    preview_end(&slot->batch.preview);
}

static void start_batches(Run *run)
{
    while (run->next < run->end && run->started - run->written < WINDOW) {
        Slot *slot = &run->slots[run->started++ % WINDOW];
        *slot = (Slot){run, scan_job_starting_at(run->next, run->end - run->next)};
        run->next += slot->batch.count;
        pool_push(run->pool, scan_slot, slot);
    }
}

static void reap(Harvest *harvest, ScanJob *batch)
{
    if (batch->pack)
        g_ptr_array_add(harvest->packs, g_steal_pointer(&batch->pack));
    if (batch->resumable)
        g_ptr_array_add(harvest->kept_keys, g_steal_pointer(&batch->key));
    scan_job_clear(batch);
}

/* Returns when every batch that was started has ended. */
static void write_batches(Run *run, const Replay *replay)
{
    for (start_batches(run); run->written < run->started;) {
        Slot *slot = &run->slots[run->written++ % WINDOW];
        GError *error = NULL;
        if (!run->context->stop && !scan_job_replay(&slot->batch, replay, &error))
            stop(run, error);
        preview_wait_for_end(&slot->batch.preview);
        reap(run->harvest, &slot->batch);
        if (!run->context->stop)
            start_batches(run);
    }
}

/* Sizes up the job. Returns how many threads suit it. */
static unsigned plan(Run *run)
{
    size_t batches = 0;
    bool remote = false;
    uint64_t largest = 0;
    WorkingSet *set = &run->context->set;
    set->id = pending_object(run->next)->key.high;
    for (const Pending *at = run->next; at < run->end; batches++) {
        ScanJob batch = scan_job_starting_at(at, run->end - at);
        set->bytes += batch.bytes;
        largest = MAX(largest, batch.bytes);
        remote |= !uri_is_local(at->source->uri);
        at += batch.count;
    }
    unsigned threads = MIN(g_get_num_processors(), MAX_LOCAL_THREADS);
    if (remote)
        threads = largest <= SMALL_BATCH ? WINDOW : REMOTE_THREADS;
    run->context->copy_window = COPY_WINDOW / CLAMP(batches, 1, threads);
    return threads;
}

/* The writer's rows point into this pack already, by its stand-in. */
static bool finish_copies(Copier *copier, Writer *writer, Harvest *harvest, GError **error)
{
    if (!copier_object(copier))
        return true;
    g_autoptr(Object) stand_in = object_ref(copier_object(copier));
    Pack *pack;
    if (!copier_finish(copier, &pack, error))
        return false;
    g_ptr_array_add(harvest->packs, pack);
    return writer_repin(writer, stand_in, pack_object(pack), error);
}

/* A struct stands for its members. */
static bool check_has_column(const Table *table, const char *name, GError **error)
{
    if (table_column(table, name, NULL) || table_has_struct(table, name))
        return true;
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < table->columns->len; i++)
        g_string_append_printf(names, "%s%s", i > 0 ? ", " : "",
                               g_array_index(table->columns, Column, i).name);
    return fail(error, ERROR_NOT_FOUND, "--blob: no column %s; the table has %s", name, names->str);
}

/* A column that some objects lack is null there. One that all lack is a mistake. */
static bool check_absent(Catalog *catalog, const char *table_name, GHashTable *absent,
                         GError **error)
{
    g_autoptr(Table) table = table_get(catalog, table_name, error);
    g_autoptr(GList) names = g_hash_table_get_keys(absent);
    for (const GList *name = names; table && name; name = name->next)
        if (!check_has_column(table, name->data, error))
            return false;
    return table != NULL;
}

bool ingest(ScanContext *context, const GArray *pending, Writer *writer, TableWriter *table,
            Harvest *harvest, GError **error)
{
    Run run = {
        .context = context,
        .harvest = harvest,
        .next = &g_array_index(pending, Pending, 0),
        .end = &g_array_index(pending, Pending, pending->len),
    };
    run.pool = pool_new("scan", plan(&run));
    if (context->indexer->progress)
        context->indexer->progress->bytes_total += context->set.bytes;

    g_autofree char *stage = g_strdup_printf("accepted-%u", harvest->packs->len);
    CopierOptions copying = scan_job_copier_options(context, stage);
    copying.window = COPY_WINDOW;
    g_autoptr(Copier) copier = copier_new(&copying);
    g_autoptr(GHashTable) absent = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    write_batches(&run, &(Replay){context, table, copier, harvest->notes, absent});
    pool_free(run.pool);
    if (run.error)
        g_propagate_error(error, run.error);
    return !run.error && check_absent(writer_catalog(writer), context->table, absent, error) &&
           finish_copies(copier, writer, harvest, error);
}
