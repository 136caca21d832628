#include "store/http/credential_cache.h"

#include "base/lock.h"
#include "base/shared.h"
#include "base/units.h"

#define RENEW_AHEAD (15 * 60 * SECOND)
#define LATELY (60 * SECOND)
#define PAUSE_AFTER_FAILURE (10 * SECOND)

/* Times are real, not monotonic: keys also expire while a machine sleeps. */
struct CredentialCache {
    Client *client;
    GrantLoader load;
    void *data;

    pthread_mutex_t mutex; /* guards the rest; comes before a Pool's and the Net's */
    pthread_cond_t loaded;
    Grant *grant;
    GError *error; /* of the latest load */
    unsigned round;
    int64_t loaded_at, due;
    bool is_loading, was_refused;
};

void grant_unref(Grant *grant)
{
    shared_unref(grant, grant->clear);
}

CredentialCache *credential_cache_new(Client *client, GrantLoader load, void *data)
{
    CredentialCache *lease = g_new(CredentialCache, 1);
    *lease =
        (CredentialCache){client, load, data, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    return lease;
}

void credential_cache_free(CredentialCache *lease)
{
    g_clear_pointer(&lease->grant, grant_unref);
    g_clear_error(&lease->error);
    g_free(lease);
}

/* A grant that comes expired shows that our clock is wrong, or that its issuer has no better. */
static int64_t renewal_time(const Grant *grant, int64_t now)
{
    int64_t life = grant->expires - now;
    if (!grant->expires)
        return INT64_MAX;
    return now + (life <= 0 ? LATELY : MAX(life - RENEW_AHEAD, MAX(life / 2, SECOND)));
}

static void load(void *data)
{
    CredentialCache *lease = data;
    GError *error = NULL;
    Grant *grant = lease->load(lease->data, lease->grant, &error); /* only this thread changes it */
    if (error && lease->grant && !lease->error && !net_is_stopped(lease->client->net))
        g_warning("cannot renew the credentials: %s", error->message);

    g_autoptr(Lock) held = lock(&lease->mutex);
    int64_t now = lease->loaded_at = g_get_real_time();
    g_clear_error(&lease->error);
    lease->error = error;
    if (grant) {
        g_clear_pointer(&lease->grant, grant_unref);
        lease->grant = grant;
        lease->due = renewal_time(grant, now);
    } else {
        lease->due = now + (lease->grant ? PAUSE_AFTER_FAILURE : SECOND);
    }
    lease->round++;
    lease->is_loading = lease->was_refused = false;
    pthread_cond_broadcast(&lease->loaded);
    net_release(lease->client->net);
}

static void start_loading(CredentialCache *lease)
{
    if (!lease->is_loading)
        pool_push(lease->client->loaders, load, lease);
    lease->is_loading = true;
}

/* Starts a load that is due. True if there is nothing usable until it ends. */
static bool must_wait(CredentialCache *lease)
{
    int64_t now = g_get_real_time();
    if (now >= lease->due)
        start_loading(lease);
    const Grant *grant = lease->grant;
    return lease->is_loading &&
           (!grant || lease->was_refused || (grant->expires && now >= grant->expires));
}

static Grant *outcome(const CredentialCache *lease, GError **error)
{
    if (lease->grant)
        return shared_ref(lease->grant);
    g_propagate_error(error, g_error_copy(lease->error));
    return NULL;
}

Grant *credential_cache_take(CredentialCache *lease, unsigned *round, GError **error)
{
    g_autoptr(Lock) held = lock(&lease->mutex);
    *round = lease->round;
    return must_wait(lease) ? NULL : outcome(lease, error);
}

Grant *credential_cache_wait(CredentialCache *lease, GError **error)
{
    g_autoptr(Lock) held = lock(&lease->mutex);
    if (must_wait(lease))
        for (unsigned round = lease->round; round == lease->round;)
            pthread_cond_wait(&lease->loaded, &lease->mutex);
    return outcome(lease, error);
}

bool credential_cache_refused(CredentialCache *lease, unsigned round, Blame blame, GError **error)
{
    g_autoptr(Lock) held = lock(&lease->mutex);
    if (round != lease->round && !lease->error)
        return true;
    if (blame == BLAME_SURELY ||
        (blame == BLAME_PERHAPS && g_get_real_time() - lease->loaded_at > LATELY)) {
        lease->was_refused = true;
        start_loading(lease);
        return true;
    }
    if (lease->error)
        g_propagate_error(error, g_error_copy(lease->error));
    return false;
}
