/* Downloads a publication beside its replica, and then replaces the replica with it. */
#include "ops/publish/subscribe.h"

#include "base/error.h"
#include "base/io.h"
#include "catalog/publish/replica.h"
#include "ops/cached_catalog.h"
#include "ops/publish/download.h"
#include "ops/publish/publish.h"
#include "store/uri/uri.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

/* The publisher may replace the catalog while it is being fetched. */
#define MAX_TRIES 3

bool subscribe_takes(const char *name)
{
    return uri_scheme_length(name) > 0;
}

bool subscribe_takes_source(const char *name)
{
    g_autofree char *path = g_strndup(name, strcspn(name, "?"));
    return subscribe_takes(name) && g_str_has_suffix(path, CATALOG_SUFFIX);
}

static bool pin_packs(Store *store, Catalog *replica, GError **error)
{
    g_autoptr(GPtrArray) packs = replica_local_pins(replica, error);
    if (!packs)
        return false;
    g_autofree const char **uris = g_new(const char *, packs->len);
    for (guint i = 0; i < packs->len; i++)
        uris[i] = ((const Object *)packs->pdata[i])->uri;
    g_autoptr(GPtrArray) found =
        store_stat(store, replica_publication(replica)->uri, uris, packs->len, error);
    for (guint i = 0; found && i < packs->len; i++)
        if (!replica_repin(replica, packs->pdata[i], found->pdata[i], error))
            return false;
    return found != NULL;
}

static bool make_replica(Store *store, Object *publication, const char *path, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(Catalog) replica = replica_begin(path, publication, &failure);
    if (replica && pin_packs(store, replica, &failure) &&
        replica_finish(replica, publication, &failure))
        return true;

    /* The user knows the catalog by its URI. */
    const char *name = strrchr(path, '/');
    const char *cause = strstr(failure->message, name);
    return cause ? fail(error, failure->code, "%s%s", publication->uri, cause + strlen(name))
                 : fail(error, failure->code, "%s", failure->message);
}

static bool is_replica_of(const char *path, const Object *publication)
{
    g_autoptr(Catalog) catalog = catalog_open(path, NULL);
    return catalog && replica_publication(catalog) &&
           object_equal(replica_publication(catalog), publication);
}

/* Only a finished replica is ever at `next`. */
static bool stage(Store *store, Object *publication, const char *next, Progress *progress,
                  GError **error)
{
    if (is_replica_of(next, publication))
        return true;
    g_autofree char *part = g_strconcat(next, ".part", NULL);
    remove_database(next);
    remove_database(part);
    bool staged = download_object(store, publication, part, progress, error) &&
                  make_replica(store, publication, part, error) &&
                  (rename(part, next) == 0 || fail_errno(error, "%s", next));
    remove_database(part);
    return staged;
}

/* An update of a replica. Its lock keeps other processes from the replica and its staged successor.
 */
typedef struct {
    Store *store;
    Progress *progress;
    char *path, *next;
    Fd directory; /* under an exclusive flock */
} Update;

static void update_clear(Update *update)
{
    if (update->directory >= 0)
        close(update->directory);
    g_free(update->path);
    g_free(update->next);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Update, update_clear)

static bool update_begin(Update *update, const char *path, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(path);
    update->path = g_strdup(path);
    update->next = g_strconcat(path, ".next", NULL);
    update->directory = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (update->directory >= 0 && lock_file(update->directory, LOCK_EX)) ||
           fail_errno(error, "%s", directory);
}

/* Unless it sets `is_current`, this leaves the new replica staged. */
static bool try_update(const Update *update, const char *uri, bool is_sound, bool *is_current,
                       GError **error)
{
    g_autoptr(GPtrArray) found = store_stat(update->store, NULL, &uri, 1, error);
    if (!found)
        return false;
    *is_current = is_sound && is_replica_of(update->path, found->pdata[0]);
    if (*is_current)
        return true;
    if (!stage(update->store, found->pdata[0], update->next, update->progress, error))
        return false;
    if (!is_sound)
        return true;
    bool advanced = replica_advance(update->path, update->next, is_current, error);
    if (!advanced || *is_current)
        remove_database(update->next);
    return advanced;
}

static bool update_with_retries(const Update *update, const char *uri, bool is_sound,
                                bool *is_current, GError **error)
{
    for (unsigned tries = 1;; tries++) {
        GError *failure = NULL;
        if (try_update(update, uri, is_sound, is_current, &failure))
            return true;
        if (tries == MAX_TRIES || !error_is(failure, ERROR_CHANGED)) {
            g_propagate_error(error, failure);
            return false;
        }
        g_error_free(failure);
    }
}

static bool update_cached(Store *store, CachedCatalog *cached, const char *uri, Progress *progress,
                          GError **error)
{
    g_auto(Update) update = {store, progress, .directory = -1};
    if (!update_begin(&update, cached_catalog_path(cached), error))
        return false;
    bool is_sound = catalog_is_at(update.path) && cached_catalog_is_sound(cached);
    bool is_current;
    if (!update_with_retries(&update, uri, is_sound, &is_current, error))
        return false;
    if (is_current)
        return true;
    cached_catalog_start_afresh(cached);
    remove_database(cached_catalog_path(cached));
    return rename(update.next, cached_catalog_path(cached)) == 0 ||
           fail_errno(error, "%s", cached_catalog_path(cached));
}

char *subscribe(Reader *reader, const char *name, Progress *progress, GError **error)
{
    Store *store = reader_store(reader);
    g_autofree char *uri = store_resolve(store, NULL, name, error);
    if (!uri || uri_is_local(uri))
        return g_steal_pointer(&uri);

    g_autofree char *key = cached_catalog_key(store, "replica", (const char *[]){uri, NULL});
    g_autoptr(CachedCatalog) cached =
        cached_catalog_take(reader_cache_directory(reader), key, error);
    if (!cached || !update_cached(store, cached, uri, progress, error))
        return NULL;
    cached_catalog_settle(cached);
    return g_canonicalize_filename(cached_catalog_path(cached), NULL);
}

bool subscribe_refresh(Reader *reader, const Catalog *replica, Progress *progress, GError **error)
{
    const char *uri = replica_publication(replica)->uri;
    if (uri_is_local(uri))
        return fail(error, ERROR_INVALID, "%s: the catalog is damaged: its publication has no URL",
                    catalog_path(replica));
    g_auto(Update) update = {reader_store(reader), progress, .directory = -1};
    if (!update_begin(&update, catalog_path(replica), error))
        return false;
    bool is_current;
    return update_with_retries(&update, uri, true, &is_current, error) &&
           (is_current ||
            fail(error, ERROR_CHANGED,
                 "%s: another catalog has taken its place, which a mount cannot follow; mount it "
                 "again",
                 uri));
}

typedef struct {
    Store *store;
    const char *publication;
    char *passed; /* the last URL that needed no --allow */
} TrustCheck;

static bool check_uri(void *data, const char *uri, GError **error)
{
    TrustCheck *check = data;
    if (check->passed && uri_same_root(check->passed, uri))
        return true;
    g_autofree char *resolved = store_resolve(check->store, check->publication, uri, error);
    if (!resolved) {
        g_prefix_error(error, "%s: ", check->publication);
    } else if (!store_allows(check->store, resolved)) {
        g_free(check->passed);
        check->passed = g_strdup(uri);
    }
    return resolved != NULL;
}

bool subscribe_check_trust(Store *store, Catalog *replica, GError **error)
{
    TrustCheck check = {store, replica_publication(replica)->uri};
    bool passed = replica_each_external_uri(replica, check_uri, &check, error);
    g_free(check.passed);
    return passed;
}
