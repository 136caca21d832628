/* credential_cache.h - settings and credentials that take time to get, and may expire. They are
 * loaded on a thread of their own, first when they are needed and again before they expire, so that
 * the network thread never waits for a file, a program or a token service. Threads: any thread may
 * call, but the network thread not credential_cache_wait(). */
#pragma once

#include "store/http/client.h"

/* The start of what a cache holds: an immutable block from shared_new(). */
typedef struct {
    void (*clear)(void *grant);
    int64_t expires;       /* as g_get_real_time(); 0: never, as far as is known */
    const char *advice;    /* what to try when access is denied; may be NULL */
    const char *ca_bundle; /* NULL: the client's */
} Grant;

void grant_unref(Grant *grant);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grant, grant_unref)

/* May block, but not long after the network has stopped. `previous` is NULL until one succeeds. */
typedef Grant *(*GrantLoader)(void *data, const Grant *previous, GError **error);

typedef struct CredentialCache CredentialCache;

CredentialCache *credential_cache_new(Client *client, GrantLoader load, void *data);

/* Only after client_clear(), which waits for the loaders. */
void credential_cache_free(CredentialCache *cache);

/* A reference to the grant, and how many loads have ended. NULL with no error: a load is under way,
 * and net_release() will follow it. If a renewal fails the old grant stays in use. */
Grant *credential_cache_take(CredentialCache *cache, unsigned *round, GError **error);

Grant *credential_cache_wait(CredentialCache *cache, GError **error);

typedef enum {
    SUSPECT_NOT,     /* only look for a later round */
    SUSPECT_PERHAPS, /* load again, unless that was done lately */
    SUSPECT_SURELY,
} Suspicion;

/* A server has refused the grant of `round`. True if there is a later one, or one is on its way.
 * Otherwise `error` is set if the latest renewal failed. */
bool credential_cache_refused(CredentialCache *cache, unsigned round, Suspicion suspicion,
                              GError **error);
