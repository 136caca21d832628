/* scan_job.c - divides objects into jobs, and finds or scans each job's part. */
#include "ops/index/scan_job.h"

#include "base/parallel.h"
#include "base/units.h"
#include "import/part/part.h"
#include "import/scan/scanner.h"

/* Loose files share a part, and a pack, up to these. */
#define MAX_FILES 1024
#define MAX_COPIED_BYTES (256 * MIB)

/* Less than this on a local disk is read again in no time. */
#define COSTLY_LOCAL_BYTES (64 * MIB)

#define MAX_LOCAL_THREADS 8

/* Remote objects this small cost a round trip and little else, so more are read at once. */
#define SMALL_JOB MIB
#define SMALL_JOB_THREADS 64

/* For all threads together. */
#define COPY_WINDOW (64 * MIB)

static void scan_job_free(void *data)
{
    ScanJob *job = data;
    stored_part_clear(&job->part);
    g_clear_pointer(&job->wanted, g_byte_array_unref);
    g_clear_pointer(&job->copies, pack_free);
    g_free(job);
}

GPtrArray *scan_jobs_new(const GArray *pending)
{
    GPtrArray *jobs = g_ptr_array_new_with_free_func(scan_job_free);
    ScanJob *job = NULL;
    for (size_t i = 0; i < pending->len; i++) {
        const Pending *at = &g_array_index(pending, Pending, i);
        const Source *source = at->source;
        if (!job || source != job->objects->source || source->format != &format_files ||
            job->count == MAX_FILES || (source->options.copy && job->bytes >= MAX_COPIED_BYTES)) {
            job = g_memdup2(&(ScanJob){at}, sizeof *job);
            g_ptr_array_add(jobs, job);
        }
        job->count++;
        job->bytes += pending_object(at)->size;
    }
    return jobs;
}

static void add_text(GChecksum *sum, const char *text)
{
    g_checksum_update(sum, (const uint8_t *)text, (gssize)strlen(text) + 1);
}

/* Covers all that the part depends on, but for the endpoint, which other machines may spell in
 * another way. */
static char *make_key(const ScanJob *job, GError **error)
{
    g_autofree char *options = source_options_to_json(&job->objects->source->options, error);
    if (!options)
        return NULL;
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
    add_text(sum, PART_MAKER);
    add_text(sum, options);
    for (const Pending *at = job->objects; at < job->objects + job->count; at++) {
        g_checksum_update(sum, (const uint8_t *)&pending_object(at)->key, sizeof(ObjectKey));
        add_text(sum, pending_name(at));
    }
    return g_strdup(g_checksum_get_string(sum));
}

static bool is_costly(const Source *source, uint64_t bytes)
{
    return !uri_is_local(source->uri) || bytes >= COSTLY_LOCAL_BYTES;
}

static bool is_worth_keeping(const ScanJob *job)
{
    const Source *source = job->objects->source;
    uint64_t copied = job->part.pack ? pack_object(job->part.pack)->size : 0;
    return (source->format != &format_files || copied > 0) &&
           is_costly(source, MAX(job->bytes, copied));
}

static bool scan_objects(ScanJob *job, const char *key, const ScanRun *run, GError **error)
{
    const Source *source = job->objects->source;
    g_autoptr(Spool) rows = part_store_create(run->store, key, &job->part, error);
    if (!rows)
        return false;
    g_autofree char *stage = part_store_stage(run->store, key);
    CopierOptions copying = run->copying;
    copying.stage = stage;
    g_autoptr(Scanner) scanner =
        scanner_new(rows, &source->options, &copying, run->indexer->progress);
    for (const Pending *at = job->objects; at < job->objects + job->count; at++)
        if (!scanner_run(scanner, source->format, pending_object(at), pending_name(at), error))
            return false;
    if (!scanner_finish(scanner, &job->part.pack, error))
        return false;
    job->part.size = spool_size(rows);

    if (run->export_directory) {
        bool is_exported = part_export(run->export_directory, key, rows, &job->part, error);
        stored_part_clear(&job->part);
        return is_exported;
    }
    return !is_worth_keeping(job) || !scanner_is_self_contained(scanner) ||
           part_store_keep(run->store, key, rows, &job->part, error);
}

static bool get_part(ScanJob *job, const ScanRun *run, GError **error)
{
    g_autofree char *key = make_key(job, error);
    if (!key)
        return false;
    ExportedParts *exported = run->indexer->exported;
    if (!part_store_find(run->store, key, &job->part) && exported &&
        source_has_tasks(job->objects->source)) {
        if (!part_store_import(run->store, exported->directory, key, &job->part, error))
            return false;
        exported->missing += !job->part.path;
    }
    if (!job->part.path)
        return scan_objects(job, key, run, error);
    if (run->indexer->progress)
        run->indexer->progress->bytes_done += job->bytes;
    return true;
}

/* Keeps the first error itself, since those that follow may only be its effects. */
static bool run_job(void *job, void *data, GError **)
{
    ScanRun *run = data;
    g_autoptr(GError) error = NULL;
    if (run->stop || (get_part(job, run, &error) &&
                      (job != run->first || run->check_first(job, run->data, &error))))
        return true;
    if (!atomic_exchange(&run->stop, true)) {
        run->error = g_steal_pointer(&error);
        /* The other scans may be waiting for a slow server. */
        reader_stop(run->indexer->reader);
    }
    return true;
}

bool scan_jobs_run(const GPtrArray *jobs, ScanRun *run, GError **error)
{
    if (jobs->len == 0)
        return true;
    const ScanJob *first = jobs->pdata[0];
    WorkingSet set = {pending_object(first->objects)->key.high};
    bool is_remote = false;
    uint64_t largest = 0;
    for (size_t i = 0; i < jobs->len; i++) {
        const ScanJob *job = jobs->pdata[i];
        set.bytes += job->bytes;
        largest = MAX(largest, job->bytes);
        is_remote |= !uri_is_local(job->objects->source->uri);
    }
    run->threads = MIN(g_get_num_processors(), MAX_LOCAL_THREADS);
    if (is_remote)
        run->threads = largest <= SMALL_JOB ? SMALL_JOB_THREADS : REMOTE_THREADS;
    run->copying = (CopierOptions){
        .reader = run->indexer->reader,
        .set = set,
        .directory = part_store_pack_directory(run->store),
        .window = COPY_WINDOW / MIN(jobs->len, run->threads),
        .stop = &run->stop,
    };
    if (run->check_first && jobs->len > 1 && is_costly(first->objects->source, set.bytes))
        run->first = first;
    if (run->indexer->progress)
        run->indexer->progress->bytes_total += set.bytes;

    parallel_each_on(run->threads, jobs, run_job, run, NULL);
    if (run->error)
        g_propagate_error(error, g_steal_pointer(&run->error));
    return !run->stop;
}
