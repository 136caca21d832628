/* credential_cache.h - settings and credentials that are slow to get and may expire. A background
 * thread loads them on first use and again before they expire, so that the network thread never
 * waits for a file, a program or a token service.
 * Threads: any thread may call, but the network thread must not call credential_cache_wait(). */
#pragma once

#include "store/http/client.h"

/* The first member of each service's own credentials: an immutable block from shared_new(). */
typedef struct {
    void (*clear)(void *credentials);
    int64_t expires;       /* as g_get_real_time(); 0: never, as far as is known */
    const char *advice;    /* what to try when access is denied; may be NULL */
    const char *ca_bundle; /* NULL: the client's */
} Credentials;

void credentials_unref(Credentials *credentials);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Credentials, credentials_unref)

/* It may block, but not long after the network stops. `previous` is NULL until a load succeeds. */
typedef Credentials *(*CredentialLoader)(void *data, const Credentials *previous, GError **error);

typedef struct CredentialCache CredentialCache;

CredentialCache *credential_cache_new(Client *client, CredentialLoader load, void *data);

/* Call it only after client_clear(), which waits for the loads under way. */
void credential_cache_free(CredentialCache *cache);

/* Returns a reference, and sets `round` to the number of finished loads. NULL with no error means
 * that a load is under way, which will end with net_release(). A failed renewal keeps the old
 * ones. */
Credentials *credential_cache_take(CredentialCache *cache, unsigned *round, GError **error);

Credentials *credential_cache_wait(CredentialCache *cache, GError **error);

typedef enum {
    RELOAD_NEVER,  /* use a later load if there is one, but start none */
    RELOAD_IF_OLD, /* load again, unless that was done recently */
    RELOAD_NOW,
} Reload;

/* Reports that a server has refused the credentials of `round`. Returns true if newer ones exist or
 * are being loaded. Otherwise it sets `error` if the latest renewal failed. */
bool credential_cache_refused(CredentialCache *cache, unsigned round, Reload reload,
                              GError **error);
