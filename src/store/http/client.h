/* client.h - what all the requests of one store share.
 * Threads: any thread may use the first group of fields. */
#pragma once

#include "base/pool.h"
#include "store/http/net.h"
#include "store/uri/trust.h"

#include <stdatomic.h>

typedef struct {
    Net *net;
    Trust *trust;
    Pool *loaders;      /* for credential caches */
    char *ca_bundle;    /* a file. NULL: the system's */
    char *http_proxy;   /* for http:// URLs. NULL: curl looks for one; empty: none */
    int64_t timeout;    /* how long a request may go without progress, retries included */
    int64_t started_at; /* nanoseconds since 1970 */
    _Atomic uint64_t requests, retries, bytes;
    _Atomic int64_t answer_time; /* the longest recent time to a response; 0 before the first */

    /* Only the network thread uses these. */
    bool warned_of_ranges;
    int64_t warned_of_wait_until;
} Client;

void client_init(Client *client, char *const *allow, unsigned max_requests);
void client_clear(Client *client);
