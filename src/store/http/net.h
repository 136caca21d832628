/* net.h - the network thread: runs curl transfers, a bounded number at once, over connections that
 * it keeps open. It starts with the first transfer.
 * Threads: any thread may submit. A transfer's callbacks all run on the network thread. */
#pragma once

#include <curl/curl.h>

#include <glib.h>
#include <stdint.h>

typedef struct Net Net;
typedef struct Transfer Transfer;

/* Times are those of g_get_monotonic_time(). */
struct Transfer {
    /* Sets the options of `easy`, which keeps those of its last use. False ends the transfer. */
    bool (*begin)(Transfer *transfer);
    /* Called once for each submission. It may submit the transfer again, or free it. */
    void (*end)(Transfer *transfer, CURLcode result);
    int64_t not_before;
    bool is_held;    /* net_release() ends its wait for `not_before` */
    int64_t expires; /* `begin` sets it, and progress may put it off: CURLE_OPERATION_TIMEDOUT */

    CURL *easy; /* lent from `begin` until `end` returns */
    GList link; /* the Net's own */
};

Net *net_new(unsigned max_transfers);

/* Ends all transfers, and later ones as they come. Returns when none is left. */
void net_stop(Net *net);
bool net_is_stopped(Net *net);

void net_free(Net *net);

void net_submit(Net *net, Transfer *transfer);

/* Starts the transfers marked `is_held`, including any that a callback is about to submit. */
void net_release(Net *net);
