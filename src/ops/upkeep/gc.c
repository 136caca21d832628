/* Expires old commits, and deletes the packs, copies and shared objects that nothing needs. */
#include "ops/upkeep/upkeep.h"

#include "base/error.h"
#include "base/parallel.h"
#include "base/units.h"
#include "catalog/db/history.h"
#include "catalog/provenance/table_input.h"
#include "catalog/publish/publication.h"
#include "catalog/publish/replica.h"
#include "catalog/upkeep/ledger.h"
#include "catalog/upkeep/storage.h"
#include "import/part/part_store.h"
#include "ops/publish/publish.h"
#include "write/pack.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DELETIONS_AT_ONCE 64

static bool delete_one(void *uri, void *store, GError **error)
{
    return store_delete(store, uri, error);
}

static bool delete_all(Store *store, const GPtrArray *uris, GError **error)
{
    return parallel_each_on(DELETIONS_AT_ONCE, uris, delete_one, store, error);
}

/* The last moment, in nanoseconds since 1970, that lies more than `keep` ago. */
static int64_t cutoff(const Draft *draft, int64_t keep)
{
    return draft->time - keep * (NANOS_PER_SECOND / SECOND);
}

/* What is retained starts with the commit that was the newest `keep` ago. */
static bool expire(const char *path, int64_t keep, Collection *done, GError **error)
{
    g_autoptr(Draft) draft = draft_begin(path, "gc", error);
    int64_t wanted;
    if (!draft || !history_at_time(draft->catalog, cutoff(draft, keep) - 1, &wanted, error))
        return false;
    int64_t oldest = hold_oldest(catalog_path(draft->catalog), wanted);
    done->is_held = oldest < wanted;
    return upkeep_expire(draft->catalog, oldest, error) &&
           history_oldest(draft->catalog, &done->oldest, error) &&
           draft_commit_unseen(draft, error);
}

typedef enum {
    PUBLICATION_OURS,      /* it is a commit of this catalog */
    PUBLICATION_WITHDRAWN, /* someone has deleted it */
    PUBLICATION_UNKNOWN,   /* another catalog's, or out of reach: it may need anything */
} PublicationState;

/* A missing publication counts as withdrawn only if an object that it needs is there, since
 * otherwise this may be another bucket of the same name. */
static PublicationState state_of(Store *store, Catalog *catalog, const Publication *publication)
{
    g_auto(Head) head = {};
    g_auto(Head) sample = {};
    bool is_ours = false;
    if (!store_head(store, publication->uri, &head, NULL))
        return PUBLICATION_UNKNOWN;
    if (head.exists)
        return publication_has_mark(catalog, head.mark, &is_ours, NULL) && is_ours
                   ? PUBLICATION_OURS
                   : PUBLICATION_UNKNOWN;
    return store_head(store, publication->sample, &sample, NULL) && sample.exists
               ? PUBLICATION_WITHDRAWN
               : PUBLICATION_UNKNOWN;
}

static bool is_copy_of(const char *publication, const char *uri)
{
    g_autofree char *prefix = g_strconcat(publication, COPIES_SUFFIX, NULL);
    return g_str_has_prefix(uri, prefix) &&
           strspn(uri + strlen(prefix), "0123456789abcdef") == 32 &&
           !strchr(uri + strlen(prefix), '/');
}

/* Its copies are deleted here. The packs in tables' storage that it no longer needs are purged
 * later. */
static bool release_needs(Store *store, Draft *draft, const Publication *publication, int64_t keep,
                          Collection *done, GError **error)
{
    PublicationState state = state_of(store, draft->catalog, publication);
    if (state == PUBLICATION_UNKNOWN)
        return true;
    if (state == PUBLICATION_WITHDRAWN &&
        !publication_drop_needs(draft, publication->uri, INT64_MAX, error))
        return false;
    g_autoptr(GPtrArray) uris =
        publication_take_dropped(draft, publication->uri, cutoff(draft, keep), error);
    if (!uris)
        return false;
    for (guint i = uris->len; i-- > 0;) {
        bool is_pack_of_table;
        if (!upkeep_names_uri(draft->catalog, uris->pdata[i], &is_pack_of_table, error))
            return false;
        if (is_pack_of_table || !is_copy_of(publication->uri, uris->pdata[i]))
            g_ptr_array_remove_index_fast(uris, i);
    }
    done->copies += uris->len;
    return delete_all(store, uris, error);
}

static bool release_publications(Store *store, Draft *draft, int64_t keep, Collection *done,
                                 GError **error)
{
    if (publication_is_under_way(catalog_path(draft->catalog)))
        return true;
    g_autoptr(GArray) publications = publication_list(draft->catalog, error);
    for (guint i = 0; publications && i < publications->len; i++)
        if (!release_needs(store, draft, &g_array_index(publications, Publication, i), keep, done,
                           error))
            return false;
    return publications != NULL;
}

/* A catalog may come from anyone, so only objects that are named as packs are deleted. */
static bool delete_remote(Store *store, const GPtrArray *packs, Collection *done, GError **error)
{
    g_autoptr(GPtrArray) uris = g_ptr_array_new();
    for (guint i = 0; i < packs->len; i++) {
        const Object *pack = packs->pdata[i];
        if (uri_is_local(pack->uri) || !pack_is_named(pack->uri))
            continue;
        g_ptr_array_add(uris, (char *)pack->uri);
        done->packs++;
        done->bytes += pack->size;
    }
    return delete_all(store, uris, error);
}

/* These include the packs that a writer renamed just before it was killed. */
static bool delete_local(Catalog *catalog, Collection *done, GError **error)
{
    g_autofree char *directory = catalog_pack_directory(catalog_path(catalog));
    g_autoptr(GPtrArray) paths = packs_list(directory);
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        bool is_named;
        struct stat status;
        if (!upkeep_names_uri(catalog, path, &is_named, error))
            return false;
        if (is_named)
            continue;
        if (stat(path, &status) != 0 || unlink(path) != 0)
            return fail_errno(error, "%s", path);
        done->packs++;
        done->bytes += (uint64_t)status.st_size;
    }
    part_stores_sweep(directory, 0);
    packs_sweep(directory);
    return true;
}

/* No reader can reach these packs since expire() committed. They are deleted under the write lock,
 * so that none is a running writer's, and before their records, so that a second try still finds
 * them. */
static bool purge(Store *store, const char *path, int64_t keep, Collection *done, GError **error)
{
    g_autoptr(Draft) draft = draft_begin(path, "gc", error);
    if (!draft || !release_publications(store, draft, keep, done, error))
        return false;
    int64_t oldest = hold_oldest(catalog_path(draft->catalog), done->oldest);
    g_autoptr(GPtrArray) packs = upkeep_purge(draft->catalog, oldest, error);
    return packs && delete_remote(store, packs, done, error) &&
           delete_local(draft->catalog, done, error) && draft_commit_unseen(draft, error);
}

static bool delete_shared(Store *store, const char *path, Collection *done, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    g_autoptr(Ledger) ledger = ledger_open(path, error);
    g_autoptr(GPtrArray) uris = ledger ? ledger_retire(ledger, error) : NULL;
    if (!uris || !delete_all(store, uris, error))
        return false;
    done->shared = uris->len;
    return ledger_forget(ledger, error);
}

bool collect_garbage(Store *store, const char *path, const char *cache_directory, int64_t keep,
                     Collection *done, GError **error)
{
    g_autoptr(Catalog) catalog = catalog_open(path, error);
    if (!catalog)
        return false;
    g_autofree char *ledger = ledger_path(catalog, cache_directory);
    bool is_replica = replica_publication(catalog) != NULL;
    g_clear_pointer(&catalog, catalog_close);

    *done = (Collection){};
    keep = MIN(keep, g_get_real_time());
    /* The ledger goes first, as it can also be kept for a catalog that this user cannot write. */
    return delete_shared(store, ledger, done, error) &&
           (is_replica ||
            (expire(path, keep, done, error) && purge(store, path, keep, done, error)));
}
