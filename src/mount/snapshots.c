#include "mount/snapshots.h"

#include "base/error.h"
#include "base/lock.h"
#include "catalog/db/history.h"

#include <stdatomic.h>

struct Snapshots {
    pthread_mutex_t mutex; /* guards additions; innermost */
    unsigned count;
    struct {
        _Atomic int64_t commit;
        Hold *hold;
    } entered[1 + MAX_SNAPSHOTS]; /* from 1 */
};

Snapshots *snapshots_new(void)
{
    Snapshots *snapshots = g_new0(Snapshots, 1);
    pthread_mutex_init(&snapshots->mutex, NULL);
    return snapshots;
}

void snapshots_free(Snapshots *snapshots)
{
    for (unsigned i = 1; i <= snapshots->count; i++)
        hold_unref(snapshots->entered[i].hold);
    g_free(snapshots);
}

/* Returns the snapshot number of a commit, assigning one if needed, or 0 if all are in use. */
static unsigned enter(Snapshots *snapshots, int64_t commit, Hold *hold)
{
    g_autoptr(Lock) held = lock(&snapshots->mutex);
    for (unsigned i = 1; i <= snapshots->count; i++)
        if (snapshots->entered[i].commit == commit)
            return i;
    if (snapshots->count == MAX_SNAPSHOTS)
        return 0;
    snapshots->count++;
    snapshots->entered[snapshots->count].commit = commit;
    snapshots->entered[snapshots->count].hold = hold_ref(hold);
    return snapshots->count;
}

bool snapshots_look_up(Snapshots *snapshots, Catalog *catalog, const char *name, unsigned *snapshot,
                       Entry *root, GError **error)
{
    /* Each commit must have one name only, so times and leading zeros are not accepted. */
    *root = (Entry){};
    if (name[0] == '0' || !g_ascii_string_to_unsigned(name, 10, 1, INT64_MAX, NULL, NULL))
        return true;

    int64_t commit;
    g_autoptr(GError) failure = NULL;
    g_autoptr(Hold) hold = history_hold(catalog, name, &commit, &failure);
    if (error_is(failure, ERROR_NOT_FOUND))
        return true;
    if (!hold) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    *snapshot = enter(snapshots, commit, hold);
    if (!*snapshot)
        return fail(error, ERROR_UNSUPPORTED, "one mount shows at most %d commits below .rowfs/at",
                    MAX_SNAPSHOTS);
    catalog_pin(catalog, commit);
    return tree_get(catalog, TREE_ROOT, root, error);
}

int64_t snapshots_commit(const Snapshots *snapshots, unsigned snapshot)
{
    return snapshots->entered[snapshot].commit;
}
