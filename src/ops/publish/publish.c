/* The order of a publication's steps. */
#include "ops/publish/publish.h"

#include "base/error.h"
#include "base/io.h"
#include "catalog/publish/publication.h"
#include "catalog/publish/redaction.h"
#include "catalog/publish/replica.h"
#include "catalog/publish/snapshot.h"
#include "ops/cached_catalog.h"
#include "ops/publish/copies.h"
#include "ops/publish/outgoing.h"
#include "store/uri/uri.h"

#include <string.h>

typedef struct {
    const Publisher *publisher;
    Store *store;
    const char *catalog, *uri;
    Published *done;

    Head present;    /* what lay at `uri` before */
    GArray *commits; /* of int64_t: those that have been published there, and this one */
    Object *file;    /* the finished snapshot */
} Job;

static void job_clear(Job *job)
{
    head_clear(&job->present);
    g_clear_pointer(&job->commits, g_array_unref);
    g_clear_pointer(&job->file, object_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_clear)

/* Readers can follow only a catalog that continues the one they have. */
static bool check_continuation(Job *job, Catalog *snapshot, GError **error)
{
    bool is_earlier;
    if (!store_head(job->store, job->uri, &job->present, error) ||
        !publication_has_mark(snapshot, job->present.mark, &is_earlier, error))
        return false;
    if (job->present.exists && !is_earlier && !job->publisher->replaces_any)
        return fail(error, ERROR_CHANGED,
                    "%s: exists, and is not an earlier commit of %s; --force replaces it", job->uri,
                    job->catalog);
    job->commits =
        publication_list_commits(snapshot, job->uri, is_earlier ? job->present.mark : NULL,
                                 job->publisher->with_history, error);
    return job->commits != NULL;
}

/* A user who cannot write the catalog may publish it all the same. Then `time` stays 0. */
static bool note_needs(const Job *job, Copies *copies, int64_t *time, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(job->catalog);
    if (access(job->catalog, W_OK) != 0 || access(directory, W_OK) != 0)
        return true;
    g_autoptr(Draft) draft = draft_begin(job->catalog, "publish", error);
    if (!draft || !publication_note_needs(draft, job->uri, copies_needs(copies), error))
        return false;
    *time = draft->time;
    return draft_commit_unseen(draft, error);
}

/* The publication is complete by now, so a failure only makes gc keep more until the next one. */
static void note_success(const Job *job, Copies *copies, int64_t started)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Draft) draft = draft_begin(job->catalog, "publish", &error);
    if (!draft || !publication_note_needs(draft, job->uri, copies_needs(copies), &error) ||
        !publication_drop_needs(draft, job->uri, started, &error) ||
        !publication_note_commits(draft, job->uri, job->commits, &error) ||
        !draft_commit_unseen(draft, &error))
        g_warning("gc will keep what earlier publications needed: %s", error->message);
}

static bool read_file(void *data, uint64_t offset, size_t length, void *out, GError **error)
{
    const Job *job = data;
    job->publisher->progress->bytes_done += length;
    return store_read_local(job->store, job->file, offset, length, out, error);
}

static bool upload_catalog(Job *job, Catalog *snapshot, const char *path, GError **error)
{
    g_autofree char *mark = publication_mark(snapshot, error);
    g_autoptr(GPtrArray) found = mark && snapshot_finish(snapshot, job->uri, path, error)
                                     ? store_stat(job->store, NULL, &path, 1, error)
                                     : NULL;
    if (!found)
        return false;
    job->file = object_ref(found->pdata[0]);
    Put put = {
        .uri = job->uri,
        .size = job->file->size,
        .mark = mark,
        .replaces = job->present.exists ? job->present.etag : REPLACES_NOTHING,
        .read = read_file,
        .data = job,
    };
    job->publisher->progress->bytes_total += put.size;
    job->done->objects++;
    job->done->bytes += put.size;
    job->done->commit = catalog_commit(snapshot);
    return store_put(job->store, &put, error);
}

/* The two paths are for the snapshot, while it is changed and once it is finished. */
static bool run_job(Job *job, Catalog *source, const char *changing, const char *finished,
                    GError **error)
{
    g_autoptr(Hold) hold = publication_hold(job->catalog);
    g_autoptr(Catalog) snapshot = snapshot_begin(source, changing, error);
    if (!snapshot || !check_continuation(job, snapshot, error) ||
        !redact_history(snapshot, job->commits, error))
        return false;
    g_autoptr(Copies) copies = copies_plan(job->publisher, snapshot, job->catalog, job->uri, error);
    int64_t started = 0;
    if (!copies || !note_needs(job, copies, &started, error) ||
        !copies_upload(copies, job->done, error) || !upload_catalog(job, snapshot, finished, error))
        return false;
    if (started)
        note_success(job, copies, started);
    return true;
}

static char *choose_uri(Store *store, const char *catalog, const char *destination, GError **error)
{
    g_autofree char *given = outgoing_destination(store, "publish", destination, error);
    if (!given)
        return NULL;
    bool is_bucket = given[uri_root_length(given)] == '\0';
    bool is_directory = g_str_has_suffix(given, "/");
    g_autofree char *uri = g_strconcat(
        given, is_bucket || is_directory ? strrchr(catalog, '/') + is_directory : NULL, NULL);
    if (g_str_has_suffix(uri, CATALOG_SUFFIX))
        return g_steal_pointer(&uri);
    fail(error, ERROR_USAGE,
         "%s: must end in " CATALOG_SUFFIX ", by which 'rowfs mount' knows it for a catalog", uri);
    return NULL;
}

bool publish(const Publisher *publisher, const char *catalog, const char *destination,
             Published *done, GError **error)
{
    g_autoptr(Catalog) source = catalog_open(catalog, error);
    if (source && replica_publication(source))
        return fail(error, ERROR_UNSUPPORTED, "%s: is a publication itself",
                    replica_publication(source)->uri);
    Store *store = reader_store(publisher->reader);
    g_autofree char *uri =
        source ? choose_uri(store, catalog_path(source), destination, error) : NULL;
    /* The directory is private, and each run replaces what a killed one left there. */
    g_autofree char *key =
        uri ? cached_catalog_key(store, "publish", (const char *[]){uri, NULL}) : NULL;
    g_autoptr(CachedCatalog) scratch =
        key ? cached_catalog_take(reader_cache_directory(publisher->reader), key, error) : NULL;
    if (!scratch)
        return false;

    *done = (Published){};
    g_auto(Job) job = {publisher, store, catalog_path(source), uri, done};
    const char *changing = cached_catalog_path(scratch);
    g_autofree char *finished = g_strconcat(changing, ".finished", NULL);
    remove_database(changing);
    remove_database(finished);
    bool worked = run_job(&job, source, changing, finished, error);
    remove_database(changing);
    remove_database(finished);
    done->uri = worked ? g_steal_pointer(&uri) : NULL;
    return worked;
}
