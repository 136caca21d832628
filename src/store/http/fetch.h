/* fetch.h - one range of one version of a remote object; see store_fetch(). */
#pragma once

#include "store/http/redirect_cache.h"

void fetch_start(Service *service, RedirectCache *redirects, Object *object, uint64_t offset,
                 uint64_t length, Sink sink);
