/* redirect_cache.h - remembers where objects' redirects led, so that later ranges go straight
 * there. Threads: any thread may call. */
#pragma once

#include "base/async.h"
#include "store/http/request.h"

typedef struct Links Links;

Links *links_new(void);
void links_free(Links *links);

/* A Link with no URL if none is known. The caller frees the URL. */
Link links_get(Links *links, const Object *object);

void links_put(Links *links, const Object *object, const Link *link);

/* Forgets a link that has stopped working, unless another has taken its place. */
void links_drop(Links *links, const Object *object, const char *url);

/* Finds the link to this very version by a probe, which callers at the same time share. `done` runs
 * on the network thread. ERROR_CHANGED: the server has another version. */
void links_find(Links *links, Service *service, Object *object, Done done);
