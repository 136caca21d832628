#include "ops/publish/publish.h"

#include "base/error.h"
#include "catalog/publish/publication.h"
#include "catalog/publish/replica.h"
#include "ops/cached_catalog.h"
#include "ops/publish/outgoing.h"
#include "store/uri/uri.h"
#include "write/pack.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* A local object, and its copy in the bucket. */
typedef struct {
    Put put;
    int64_t id;
    Object *object;
    const Publisher *publisher;
} Copy;

static void copy_free(void *data)
{
    Copy *copy = data;
    g_free((char *)copy->put.uri);
    object_unref(copy->object);
    g_free(copy);
}

typedef struct {
    const Publisher *publisher;
    const char *catalog, *uri;
    Published *done;

    char *prefix;      /* of the copies */
    GPtrArray *copies; /* of Copy */
    GPtrArray *needs;  /* of char *: their URIs, and those of the packs in tables' storage */
    Head present;      /* what lay at `uri` before */
} Job;

static void job_clear(Job *job)
{
    g_free(job->prefix);
    g_ptr_array_unref(job->copies);
    g_ptr_array_unref(job->needs);
    head_clear(&job->present);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_clear)

static bool read_copy(void *data, uint64_t offset, size_t length, void *out, GError **error)
{
    const Copy *copy = data;
    copy->publisher->progress->bytes_done += length;
    return store_read_local(copy->publisher->store, copy->object, offset, length, out, error);
}

static Copy *copy_new(const Publisher *publisher, int64_t id, Object *object, char *uri)
{
    Copy *copy = g_new(Copy, 1);
    *copy = (Copy){
        {uri, object->size, .read = read_copy, .data = copy}, id, object_ref(object), publisher};
    return copy;
}

/* A pack keeps its name, which is unique. Any other file is named for its path and version. */
static char *uri_of_copy(const Job *job, const Object *object)
{
    if (object->etag && pack_is_named(object->uri))
        return g_strconcat(job->prefix, strrchr(object->uri, '/') + 1, NULL);
    return g_strdup_printf("%s%016" PRIx64 "%016" PRIx64, job->prefix, object->key.high,
                           object->key.low);
}

static bool add_need(void *data, int64_t id, Object *object, GError **error)
{
    Job *job = data;
    if (!uri_is_local(object->uri)) {
        g_ptr_array_add(job->needs, g_strdup(object->uri));
        return true;
    }
    if (!outgoing_check(job->publisher->store, job->catalog, object, error))
        return false;
    char *uri = uri_of_copy(job, object);
    g_ptr_array_add(job->needs, g_strdup(uri));
    g_ptr_array_add(job->copies, copy_new(job->publisher, id, object, uri));
    return true;
}

/* Readers can follow only a catalog that continues the one they have. */
static bool check_present(Job *job, Catalog *snapshot, GError **error)
{
    bool is_earlier;
    if (!store_head(job->publisher->store, job->uri, &job->present, error) ||
        !publication_has_mark(snapshot, job->present.mark, &is_earlier, error))
        return false;
    return !job->present.exists || is_earlier || job->publisher->replaces_any ||
           fail(error, ERROR_CHANGED,
                "%s: exists, and is not an earlier commit of %s; --force replaces it", job->uri,
                job->catalog);
}

/* A user who cannot write the catalog may publish it all the same. Then `time` stays 0. */
static bool note_needs(const Job *job, int64_t *time, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(job->catalog);
    if (access(job->catalog, W_OK) != 0 || access(directory, W_OK) != 0)
        return true;
    g_autoptr(Draft) draft = draft_begin(job->catalog, "publish", error);
    if (!draft || !publication_note_needs(draft, job->uri, job->needs, error))
        return false;
    *time = draft->time;
    return draft_commit_unseen(draft, error);
}

/* The publication stands by now, so a failure only makes gc keep more until the next. */
static void drop_earlier_needs(const Job *job, int64_t time)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Draft) draft = draft_begin(job->catalog, "publish", &error);
    if (!draft || !publication_drop_needs(draft, job->uri, time, &error) ||
        !draft_commit_unseen(draft, &error))
        g_warning("gc will keep what earlier publications needed: %s", error->message);
}

/* The copies that the bucket has: Objects by their URIs. */
static GHashTable *list_copies(const Job *job, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(Listing) listing =
        job->copies->len > 0 ? store_list(job->publisher->store, job->prefix, &failure) : NULL;
    if (failure && !error_is(failure, ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    GHashTable *found =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)object_unref);
    for (guint i = 0; listing && i < listing->objects->len; i++) {
        Object *object = listing->objects->pdata[i];
        g_hash_table_replace(found, (char *)object->uri, object_ref(object));
    }
    return found;
}

static const Object *find_copy(GHashTable *found, const Copy *copy)
{
    const Object *object = g_hash_table_lookup(found, copy->put.uri);
    return object && object->size == copy->put.size ? object : NULL;
}

static bool upload_copy(void *item, void *store, GError **error)
{
    return store_put(store, &((const Copy *)item)->put, error);
}

static void count_upload(const Job *job, const Copy *copy)
{
    job->done->objects++;
    job->done->bytes += copy->put.size;
    job->publisher->progress->bytes_total += copy->put.size;
}

static bool upload_missing(const Job *job, GError **error)
{
    g_autoptr(GHashTable) found = list_copies(job, error);
    if (!found)
        return false;
    g_autoptr(GHashTable) chosen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) missing = g_ptr_array_new();
    for (guint i = 0; i < job->copies->len; i++) {
        Copy *copy = job->copies->pdata[i];
        if (find_copy(found, copy) || !g_hash_table_add(chosen, (char *)copy->put.uri))
            continue;
        g_ptr_array_add(missing, copy);
        count_upload(job, copy);
    }
    return outgoing_each(missing, upload_copy, job->publisher->store, error);
}

/* Names are relative, so that the publication can be read through any way to its bucket. */
static bool point_to_copies(const Job *job, Catalog *snapshot, GError **error)
{
    g_autoptr(GHashTable) found = list_copies(job, error);
    size_t directory = strrchr(job->uri, '/') + 1 - job->uri;
    for (guint i = 0; found && i < job->copies->len; i++) {
        const Copy *copy = job->copies->pdata[i];
        const Object *uploaded = find_copy(found, copy);
        if (!uploaded)
            return fail(error, ERROR_FAILED, "%s: the server did not keep all of the upload",
                        copy->put.uri);
        if (!publication_move(snapshot, copy->id, copy->put.uri + directory, uploaded, error))
            return false;
    }
    return found && publication_finish(snapshot, job->uri, error);
}

static bool upload_catalog(const Job *job, Catalog *snapshot, GError **error)
{
    Store *store = job->publisher->store;
    g_autofree char *mark = publication_mark(snapshot, error);
    g_autoptr(GPtrArray) file =
        mark ? store_stat(store, NULL, (const char *[]){catalog_path(snapshot)}, 1, error) : NULL;
    if (!file)
        return false;
    Copy *copy = copy_new(job->publisher, 0, file->pdata[0], g_strdup(job->uri));
    g_ptr_array_add(job->copies, copy);
    copy->put.mark = mark;
    copy->put.replaces = job->present.exists ? job->present.etag : REPLACES_NOTHING;
    count_upload(job, copy);
    job->done->commit = catalog_commit(snapshot);
    return store_put(store, &copy->put, error);
}

static bool publish_through(Job *job, Catalog *source, const char *scratch, GError **error)
{
    g_autoptr(Hold) hold = publication_hold(job->catalog);
    g_autoptr(Catalog) snapshot = publication_begin(source, scratch, error);
    int64_t noted = 0;
    if (!snapshot || !publication_each_need(snapshot, add_need, job, error) ||
        !check_present(job, snapshot, error) || !note_needs(job, &noted, error) ||
        !upload_missing(job, error) || !point_to_copies(job, snapshot, error) ||
        !upload_catalog(job, snapshot, error))
        return false;
    if (noted)
        drop_earlier_needs(job, noted);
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
    if (source && replica_origin(source))
        return fail(error, ERROR_UNSUPPORTED, "%s: is a publication itself",
                    replica_origin(source)->uri);
    g_autofree char *uri =
        source ? choose_uri(publisher->store, catalog_path(source), destination, error) : NULL;
    /* A shelf is private, and what a killed run leaves there does not pile up. */
    g_autofree char *key =
        uri ? cached_catalog_key(publisher->store, "publish", (const char *[]){uri, NULL}) : NULL;
    g_autoptr(CachedCatalog) shelf =
        key ? cached_catalog_take(publisher->cache_directory, key, error) : NULL;
    if (!shelf)
        return false;

    *done = (Published){};
    g_auto(Job) job = {
        .publisher = publisher,
        .catalog = catalog_path(source),
        .uri = uri,
        .done = done,
        .prefix = g_strconcat(uri, COPIES_SUFFIX, NULL),
        .copies = g_ptr_array_new_with_free_func(copy_free),
        .needs = g_ptr_array_new_with_free_func(g_free),
    };
    unlink(cached_catalog_path(shelf));
    bool worked = publish_through(&job, source, cached_catalog_path(shelf), error);
    unlink(cached_catalog_path(shelf));
    done->uri = worked ? g_steal_pointer(&uri) : NULL;
    return worked;
}
