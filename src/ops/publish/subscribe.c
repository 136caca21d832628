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
        store_stat(store, replica_origin(replica)->uri, uris, packs->len, error);
    for (guint i = 0; found && i < packs->len; i++)
        if (!replica_repin(replica, packs->pdata[i], found->pdata[i], error))
            return false;
    return found != NULL;
}

static bool make_replica(Store *store, Object *origin, const char *path, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(Catalog) replica = replica_begin(path, origin, &failure);
    if (replica && pin_packs(store, replica, &failure) && replica_finish(replica, origin, &failure))
        return true;

    /* The user knows the catalog by its URI. */
    const char *name = strrchr(path, '/');
    const char *cause = strstr(failure->message, name);
    return cause ? fail(error, failure->code, "%s%s", origin->uri, cause + strlen(name))
                 : fail(error, failure->code, "%s", failure->message);
}

static bool is_replica_of(const char *path, const Object *origin)
{
    g_autoptr(Catalog) catalog = catalog_open(path, NULL);
    return catalog && replica_origin(catalog) && object_equal(replica_origin(catalog), origin);
}

/* Only a finished replica is ever at `next`. */
static bool stage(Store *store, Object *origin, const char *next, Progress *progress,
                  GError **error)
{
    if (is_replica_of(next, origin))
        return true;
    g_autofree char *part = g_strconcat(next, ".part", NULL);
    remove_database(next);
    remove_database(part);
    bool staged = download_object(store, origin, part, progress, error) &&
                  make_replica(store, origin, part, error) &&
                  (rename(part, next) == 0 || fail_errno(error, "%s", next));
    remove_database(part);
    return staged;
}

/* The one process at a time that may change a replica, or what is staged beside it. */
typedef struct {
    Store *store;
    Progress *progress;
    char *path, *next;
    Fd directory; /* under an exclusive flock */
} Keeper;

static void keeper_clear(Keeper *keeper)
{
    if (keeper->directory >= 0)
        close(keeper->directory);
    g_free(keeper->path);
    g_free(keeper->next);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Keeper, keeper_clear)

static bool keeper_start(Keeper *keeper, const char *path, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(path);
    keeper->path = g_strdup(path);
    keeper->next = g_strconcat(path, ".next", NULL);
    keeper->directory = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (keeper->directory >= 0 && lock_file(keeper->directory, LOCK_EX)) ||
           fail_errno(error, "%s", directory);
}

/* Unless it sets `is_current`, this leaves the new replica staged. */
static bool try_update(const Keeper *keeper, const char *uri, bool is_sound, bool *is_current,
                       GError **error)
{
    g_autoptr(GPtrArray) found = store_stat(keeper->store, NULL, &uri, 1, error);
    if (!found)
        return false;
    *is_current = is_sound && is_replica_of(keeper->path, found->pdata[0]);
    if (*is_current)
        return true;
    if (!stage(keeper->store, found->pdata[0], keeper->next, keeper->progress, error))
        return false;
    if (!is_sound)
        return true;
    bool advanced = replica_advance(keeper->path, keeper->next, is_current, error);
    if (!advanced || *is_current)
        remove_database(keeper->next);
    return advanced;
}

static bool update(const Keeper *keeper, const char *uri, bool is_sound, bool *is_current,
                   GError **error)
{
    for (unsigned tries = 1;; tries++) {
        GError *failure = NULL;
        if (try_update(keeper, uri, is_sound, is_current, &failure))
            return true;
        if (tries == MAX_TRIES || !error_is(failure, ERROR_CHANGED)) {
            g_propagate_error(error, failure);
            return false;
        }
        g_error_free(failure);
    }
}

static bool update_shelf(Store *store, CachedCatalog *shelf, const char *uri, Progress *progress,
                         GError **error)
{
    g_auto(Keeper) keeper = {store, progress, .directory = -1};
    if (!keeper_start(&keeper, cached_catalog_path(shelf), error))
        return false;
    bool is_sound = catalog_is_at(keeper.path) && cached_catalog_is_sound(shelf);
    bool is_current;
    if (!update(&keeper, uri, is_sound, &is_current, error))
        return false;
    if (is_current)
        return true;
    cached_catalog_start_afresh(shelf);
    remove_database(cached_catalog_path(shelf));
    return rename(keeper.next, cached_catalog_path(shelf)) == 0 ||
           fail_errno(error, "%s", cached_catalog_path(shelf));
}

char *subscribe(Reader *reader, const char *name, Progress *progress, GError **error)
{
    Store *store = reader_store(reader);
    g_autofree char *uri = store_resolve(store, NULL, name, error);
    if (!uri || uri_is_local(uri))
        return g_steal_pointer(&uri);

    g_autofree char *key = cached_catalog_key(store, "replica", (const char *[]){uri, NULL});
    g_autoptr(CachedCatalog) shelf =
        cached_catalog_take(reader_cache_directory(reader), key, error);
    if (!shelf || !update_shelf(store, shelf, uri, progress, error))
        return NULL;
    cached_catalog_settle(shelf);
    return g_canonicalize_filename(cached_catalog_path(shelf), NULL);
}

bool subscribe_refresh(Reader *reader, const Catalog *replica, Progress *progress, GError **error)
{
    const char *uri = replica_origin(replica)->uri;
    if (uri_is_local(uri))
        return fail(error, ERROR_INVALID, "%s: the catalog is damaged: its origin is no URL",
                    catalog_path(replica));
    g_auto(Keeper) keeper = {reader_store(reader), progress, .directory = -1};
    if (!keeper_start(&keeper, catalog_path(replica), error))
        return false;
    bool is_current;
    return update(&keeper, uri, true, &is_current, error) &&
           (is_current ||
            fail(error, ERROR_CHANGED,
                 "%s: another catalog has taken its place, which a mount cannot follow; mount it "
                 "again",
                 uri));
}

typedef struct {
    Store *store;
    const char *origin;
    char *passed; /* the last URL that needed no --allow */
} Inspector;

static bool inspect(void *data, const char *uri, GError **error)
{
    Inspector *inspector = data;
    if (inspector->passed && uri_same_root(inspector->passed, uri))
        return true;
    g_autofree char *resolved = store_resolve(inspector->store, inspector->origin, uri, error);
    if (!resolved) {
        g_prefix_error(error, "%s: ", inspector->origin);
    } else if (!store_allows(inspector->store, resolved)) {
        g_free(inspector->passed);
        inspector->passed = g_strdup(uri);
    }
    return resolved != NULL;
}

bool subscribe_check_trust(Store *store, Catalog *replica, GError **error)
{
    Inspector inspector = {store, replica_origin(replica)->uri};
    bool passed = replica_each_abroad(replica, inspect, &inspector, error);
    g_free(inspector.passed);
    return passed;
}
