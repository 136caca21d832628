/* retry_policy.h - how long a request waits: for a silent connection, between tries, and in all.
 * Times are those of g_get_monotonic_time().
 * Threads: one at a time. */
#pragma once

#include "store/http/client.h"

typedef struct {
    Client *client;
    bool is_write;
    unsigned failures; /* since the last progress */
    int64_t until;     /* when it gives up, unless there is progress */
    int64_t deadline;  /* when it gives up anyway */

    /* These describe the current try. */
    int64_t begun, silence;
    int64_t trickle_since;
    uint64_t trickle;
} RetryPolicy;

/* `policy` is zeroed, or was started before and then keeps its deadline. */
void retry_policy_start(RetryPolicy *policy, Client *client, bool is_write);

/* A try begins, and is to be cut off at `expires`. False if the deadline has passed. */
bool retry_policy_begin(RetryPolicy *policy, int64_t *expires);

void retry_policy_answered(RetryPolicy *policy);

/* Call it when more of the payload was sent. Returns the try's new expiry time. */
int64_t retry_policy_sent(RetryPolicy *policy);

/* Call it when `count` bytes were received. Returns the try's new expiry time. */
int64_t retry_policy_received(RetryPolicy *policy, size_t count);

/* Call it when bytes were delivered that no retry will fetch again. It restarts the timeout. */
void retry_policy_progressed(RetryPolicy *policy);

/* Schedules the try after a failed one. `asked` is the server's pause. Returns false to give up. */
bool retry_policy_back_off(RetryPolicy *policy, int64_t asked, int64_t *next_try);
