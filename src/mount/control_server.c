#include "mount/control_server.h"

#include "base/error.h"
#include "base/units.h"

#include <inttypes.h>

#define WARM_WAIT (100 * MILLISECOND)

struct ControlServer {
    Filesystem *fs;

    pthread_mutex_t mutex; /* guards the rest; taken before a job's own */
    GHashTable *jobs;      /* number -> Warm, for those that nobody is waiting on */
    uint64_t last_job;
};

ControlServer *control_server_new(Filesystem *fs)
{
    ControlServer *server = g_new(ControlServer, 1);
    *server = (ControlServer){fs, PTHREAD_MUTEX_INITIALIZER,
                              g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)warm_free)};
    return server;
}

void control_server_free(ControlServer *server)
{
    g_hash_table_unref(server->jobs);
    g_free(server);
}

static bool describe(Filesystem *fs, uint64_t directory, ControlMessage *message, GError **error)
{
    g_autoptr(PooledCatalog) catalog = catalog_pool_take(fs->catalogs, error);
    if (!catalog)
        return false;
    message->description.pid = getpid();
    message->description.entry = directory;
    message->description.pid_namespace = file_identity(PID_NAMESPACE);
    message->description.catalog_file = file_identity(catalog_path(catalog));
    g_strlcpy(message->description.catalog, catalog_path(catalog), PATH_MAX);
    return true;
}

static void gather_stats(Filesystem *fs, MountStats *stats)
{
    *stats = (MountStats){
        .reads = fs->reads,
        .hits = fs->hits,
        .failures = fs->failures,
        .served_bytes = fs->served_bytes,
        .waited_microseconds = fs->waited_microseconds,
        .commit = catalog_pool_commit(fs->catalogs),
        .refreshed_at = fs->refreshed_at,
        .store = store_stats(reader_store(fs->reader)),
        .cache = cache_stats(reader_cache(fs->reader)),
        .plans = plans_stats(blob_reader_plans(fs->blobs)),
    };
    g_autoptr(Lock) held = lock(&fs->mutex);
    g_strlcpy(stats->last_error, fs->last_error ? fs->last_error : "", sizeof stats->last_error);
}

static bool plan(Filesystem *fs, uint64_t directory, ControlMessage *message, GError **error)
{
    Plans *plans = blob_reader_plans(fs->blobs);
    message->plan.name[CONTROL_NAME_SIZE - 1] = '\0';
    if (message->operation == CONTROL_PLAN_BEGIN)
        return plans_begin(plans, message->plan.name, directory, error);
    return plans_append(plans, message->plan.name, message->plan.lines,
                        MIN(message->plan.size, CONTROL_TEXT_SIZE), error);
}

static gboolean is_abandoned(void *, void *job, void *)
{
    return warm_is_abandoned(job);
}

/* Takes the job that the message names, or starts a new one. */
static Warm *take_job(ControlServer *server, ControlMessage *message)
{
    g_autoptr(Lock) held = lock(&server->mutex);
    if (message->operation == CONTROL_WARM_WAIT) {
        void *job = NULL;
        g_hash_table_steal_extended(server->jobs, GSIZE_TO_POINTER(message->warm.job), NULL, &job);
        return job;
    }
    g_hash_table_foreach_remove(server->jobs, is_abandoned, NULL);
    message->warm.job = ++server->last_job;
    return blob_reader_warm(server->fs->blobs, message->warm.entries,
                            MIN(message->warm.count, CONTROL_MAX_ENTRIES));
}

static bool warm(ControlServer *server, ControlMessage *message, GError **error)
{
    Warm *job = take_job(server, message);
    if (!job)
        return fail(error, ERROR_NOT_FOUND, "warming stopped while it was not watched");

    message->warm.ended = warm_wait(job, WARM_WAIT, error);
    message->warm.bytes_done = warm_progress(job)->bytes_done;
    message->warm.bytes_total = warm_progress(job)->bytes_total;
    if (message->warm.ended) {
        warm_free(job);
    } else {
        g_autoptr(Lock) held = lock(&server->mutex);
        g_hash_table_insert(server->jobs, GSIZE_TO_POINTER(message->warm.job), job);
    }
    return !*error;
}

static bool dispatch(ControlServer *server, uint64_t directory, ControlMessage *message,
                     GError **error)
{
    switch (message->operation) {
    case CONTROL_DESCRIBE:
        return describe(server->fs, directory, message, error);
    case CONTROL_STATS:
        gather_stats(server->fs, &message->stats);
        return true;
    case CONTROL_PLAN_BEGIN:
    case CONTROL_PLAN_APPEND:
        return plan(server->fs, directory, message, error);
    case CONTROL_WARM_START:
    case CONTROL_WARM_WAIT:
        return warm(server, message, error);
    default:
        return fail(error, ERROR_UNSUPPORTED, "no operation %" PRIu32, message->operation);
    }
}

void control_server_answer(ControlServer *server, uint64_t directory, ControlMessage *message)
{
    g_autoptr(GError) error = NULL;
    message->failed = !dispatch(server, directory, message, &error);
    if (message->failed) {
        message->failure.code = error->code;
        g_strlcpy(message->failure.message, error->message, CONTROL_TEXT_SIZE);
    }
}
