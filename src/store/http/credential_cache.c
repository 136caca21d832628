#include "store/http/credential_cache.h"

#include "base/lock.h"
#include "base/shared.h"
#include "base/units.h"

#define RENEW_AHEAD (15 * 60 * SECOND)
#define RECENTLY (60 * SECOND)
#define PAUSE_AFTER_FAILURE (10 * SECOND)

/* Times are real, not monotonic: keys also expire while a machine sleeps. */
struct CredentialCache {
    Client *client;
    CredentialLoader load;
    void *data;

    pthread_mutex_t mutex; /* guards the rest; comes before a Pool's and the Net's */
    pthread_cond_t loaded;
    Credentials *credentials;
    GError *error; /* of the latest load */
    unsigned round;
    int64_t loaded_at, due;
    bool is_loading, was_refused;
};

void credentials_unref(Credentials *credentials)
{
    shared_unref(credentials, credentials->clear);
}

CredentialCache *credential_cache_new(Client *client, CredentialLoader load, void *data)
{
    CredentialCache *cache = g_new(CredentialCache, 1);
    *cache =
        (CredentialCache){client, load, data, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    return cache;
}

void credential_cache_free(CredentialCache *cache)
{
    g_clear_pointer(&cache->credentials, credentials_unref);
    g_clear_error(&cache->error);
    g_free(cache);
}

/* If credentials arrive already expired, our clock is wrong or their issuer has no newer ones. */
static int64_t renewal_time(const Credentials *credentials, int64_t now)
{
    int64_t life = credentials->expires - now;
    if (!credentials->expires)
        return INT64_MAX;
    return now + (life <= 0 ? RECENTLY : MAX(life - RENEW_AHEAD, MAX(life / 2, SECOND)));
}

static void load(void *data)
{
    CredentialCache *cache = data;
    GError *error = NULL;
    /* No lock is needed to read the old credentials, since only this thread replaces them. */
    Credentials *credentials = cache->load(cache->data, cache->credentials, &error);
    if (error && cache->credentials && !cache->error && !net_is_stopped(cache->client->net))
        g_warning("cannot renew the credentials: %s", error->message);

    g_autoptr(Lock) held = lock(&cache->mutex);
    int64_t now = cache->loaded_at = g_get_real_time();
    g_clear_error(&cache->error);
    cache->error = error;
    if (credentials) {
        g_clear_pointer(&cache->credentials, credentials_unref);
        cache->credentials = credentials;
        cache->due = renewal_time(credentials, now);
    } else {
        cache->due = now + (cache->credentials ? PAUSE_AFTER_FAILURE : SECOND);
    }
    cache->round++;
    cache->is_loading = cache->was_refused = false;
    pthread_cond_broadcast(&cache->loaded);
    net_release(cache->client->net);
}

static void start_loading(CredentialCache *cache)
{
    if (!cache->is_loading)
        pool_push(cache->client->loaders, load, cache);
    cache->is_loading = true;
}

/* Starts a load that is due. True if there is nothing usable until it ends. */
static bool must_wait(CredentialCache *cache)
{
    int64_t now = g_get_real_time();
    if (now >= cache->due)
        start_loading(cache);
    const Credentials *credentials = cache->credentials;
    return cache->is_loading && (!credentials || cache->was_refused ||
                                 (credentials->expires && now >= credentials->expires));
}

static Credentials *outcome(const CredentialCache *cache, GError **error)
{
    if (cache->credentials)
        return shared_ref(cache->credentials);
    g_propagate_error(error, g_error_copy(cache->error));
    return NULL;
}

Credentials *credential_cache_take(CredentialCache *cache, unsigned *round, GError **error)
{
    g_autoptr(Lock) held = lock(&cache->mutex);
    *round = cache->round;
    return must_wait(cache) ? NULL : outcome(cache, error);
}

Credentials *credential_cache_wait(CredentialCache *cache, GError **error)
{
    g_autoptr(Lock) held = lock(&cache->mutex);
    if (must_wait(cache))
        for (unsigned round = cache->round; round == cache->round;)
            pthread_cond_wait(&cache->loaded, &cache->mutex);
    return outcome(cache, error);
}

bool credential_cache_refused(CredentialCache *cache, unsigned round, Reload reload, GError **error)
{
    g_autoptr(Lock) held = lock(&cache->mutex);
    if (round != cache->round && !cache->error)
        return true;
    if (reload == RELOAD_NOW ||
        (reload == RELOAD_IF_OLD && g_get_real_time() - cache->loaded_at > RECENTLY)) {
        cache->was_refused = true;
        start_loading(cache);
        return true;
    }
    if (cache->error)
        g_propagate_error(error, g_error_copy(cache->error));
    return false;
}
