#include "ops/upkeep.h"

#include "base/error.h"
#include "base/units.h"
#include "catalog/history.h"
#include "catalog/input.h"
#include "catalog/upkeep.h"
#include "write/pack.h"

#include <sys/stat.h>
#include <unistd.h>

/* What is retained starts with the commit that was the newest `keep` ago. */
static bool expire(const char *path, int64_t keep, Collection *done, GError **error)
{
    g_autoptr(Draft) draft = draft_begin(path, "gc", error);
    int64_t wanted;
    if (!draft ||
        !history_at_time(draft->catalog, draft->time - 1 - keep * (NANOS_PER_SECOND / SECOND),
                         &wanted, error))
        return false;
    int64_t oldest = hold_oldest(catalog_path(draft->catalog), wanted);
    done->is_held = oldest < wanted;
    return upkeep_expire(draft->catalog, oldest, error) &&
           history_oldest(draft->catalog, &done->oldest, error) &&
           draft_commit_unseen(draft, error);
}

/* A catalog may come from anyone, so its word alone does not make an object ours. */
static bool delete_remote(Store *store, const GPtrArray *packs, Collection *done, GError **error)
{
    for (guint i = 0; i < packs->len; i++) {
        const Object *pack = packs->pdata[i];
        if (uri_is_local(pack->uri) || !pack_is_named(pack->uri))
            continue;
        if (!store_delete(store, pack->uri, error))
            return false;
        done->packs++;
        done->bytes += pack->size;
    }
    return true;
}

/* These include what a writer published just before it was killed. */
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
    packs_sweep(directory);
    return true;
}

/* No reader can reach these packs since expire() committed. They go under the write lock, so that
 * none is a running writer's; and before their records, so that a second try still knows them. */
static bool purge(Store *store, const char *path, Collection *done, GError **error)
{
    g_autoptr(Draft) draft = draft_begin(path, "gc", error);
    if (!draft)
        return false;
    int64_t oldest = hold_oldest(catalog_path(draft->catalog), done->oldest);
    g_autoptr(GPtrArray) packs = upkeep_purge(draft->catalog, oldest, error);
    return packs && delete_remote(store, packs, done, error) &&
           delete_local(draft->catalog, done, error) && draft_commit_unseen(draft, error);
}

bool collect_garbage(Store *store, const char *catalog, int64_t keep, Collection *done,
                     GError **error)
{
    *done = (Collection){0};
    return expire(catalog, MIN(keep, g_get_real_time()), done, error) &&
           purge(store, catalog, done, error);
}
