/* redirect_cache.h - remembers where objects' redirects led, so that later ranges go straight
 * there.
 * Threads: any thread may call. */
#pragma once

#include "base/async.h"
#include "store/http/request.h"

typedef struct RedirectCache RedirectCache;

RedirectCache *redirect_cache_new(void);
void redirect_cache_free(RedirectCache *redirects);

/* Returns the cached link, whose URL the caller frees. The URL is NULL if none is known. */
Link redirect_cache_get(RedirectCache *redirects, const Object *object);

/* Remembers a link if none is known, or if the known one is `replaces`, which may be NULL. */
void redirect_cache_offer(RedirectCache *redirects, const Object *object, const Link *link,
                          const char *replaces);

/* Forgets a link that has stopped working, unless another has taken its place. */
void redirect_cache_drop(RedirectCache *redirects, const Object *object, const char *url);

/* Finds the link to this very version by a probe, which callers at the same time share. `done` runs
 * on the network thread. ERROR_CHANGED: the server has another version. */
void redirect_cache_find(RedirectCache *redirects, Service *service, Object *object, Done done);
