/* retry_policy.h - how long a request waits: for a silent connection, between tries, and in all.
 * Times are those of g_get_monotonic_time(). Threads: one at a time. */
#pragma once

#include "store/http/client.h"

typedef struct {
    Client *client;
    bool is_write;
    unsigned failures; /* since the last progress */
    int64_t until;     /* when it gives up, unless there is progress */
    int64_t deadline;  /* when it gives up anyway */

    /* The try under way. */
    int64_t begun, silence;
    int64_t trickle_since;
    uint64_t trickle;
} RetryPolicy;

/* `policy` is zeroed, or was started before and then keeps its deadline. */
void retry_policy_start(RetryPolicy *policy, Client *client, bool is_write);

/* A try begins, and is to be cut off at `expires`. False if the deadline has passed. */
bool retry_policy_begin(RetryPolicy *policy, int64_t *expires);

void retry_policy_answered(RetryPolicy *policy);

/* More of a payload has gone out. Returns when the try is now to be cut off. */
int64_t retry_policy_sent(RetryPolicy *policy);

/* Bytes have come. Returns when the try is now to be cut off. */
int64_t retry_policy_heard(RetryPolicy *policy, size_t count);

/* Some of them will never have to be asked for again. */
void retry_policy_progressed(RetryPolicy *policy);

/* A try has failed, and the server has `asked` for a pause. False if no other try is to follow. */
bool retry_policy_back_off(RetryPolicy *policy, int64_t asked, int64_t *next_try);
