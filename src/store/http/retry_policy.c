#include "store/http/retry_policy.h"

#include "base/units.h"

#define DEADLINE_IN_TIMEOUTS 20
#define FIRST_BACKOFF (50 * MILLISECOND)
#define MAX_BACKOFF (4 * SECOND)
#define FIRST_CONTACT_TRIES 3
#define MIN_SILENCE SECOND

/* A connection must deliver this much in each half of the timeout, or it counts as stalled. At that
 * rate the largest range that the cache asks for still ends before the deadline. */
#define MIN_TRICKLE (64 * KIB)

void retry_policy_start(RetryPolicy *policy, Client *client, bool is_write)
{
    int64_t deadline = policy->deadline
                           ? policy->deadline
                           : g_get_monotonic_time() + DEADLINE_IN_TIMEOUTS * client->timeout;
    *policy = (RetryPolicy){client, is_write, .deadline = deadline};
}

/* How long a try may receive nothing. A stall is usually one bad connection, so early tries end
 * soon and many fit into the timeout. The last try waits long enough for a server that is merely
 * slow, and so does every try of a write, or of a server that has not answered yet. */
static int64_t allowed_silence(const RetryPolicy *policy)
{
    static const int shares[] = {16, 16, 16, 8, 8, 4, 2};
    const Client *client = policy->client;
    int64_t longest = client->timeout / 2;
    if (policy->is_write || !client->answer_time)
        return longest;
    int64_t share = client->timeout / shares[MIN(policy->failures, G_N_ELEMENTS(shares) - 1)];
    return MIN(MAX(MAX(share, MIN_SILENCE), 4 * client->answer_time), longest);
}

bool retry_policy_begin(RetryPolicy *policy, int64_t *expires)
{
    int64_t now = policy->begun = policy->trickle_since = g_get_monotonic_time();
    if (!policy->until)
        policy->until = now + policy->client->timeout;
    policy->silence = allowed_silence(policy);
    policy->trickle = 0;
    *expires = MIN(now + policy->silence, policy->deadline);
    return now < policy->deadline;
}

void retry_policy_answered(RetryPolicy *policy)
{
    Client *client = policy->client;
    policy->trickle_since = g_get_monotonic_time();
    int64_t earlier = client->answer_time;
    client->answer_time = MAX(policy->trickle_since - policy->begun + 1, earlier - earlier / 64);
}

/* The time that sending takes is not counted, so an upload may be as slow as the link makes it. */
int64_t retry_policy_sent(RetryPolicy *policy)
{
    int64_t spent = g_get_monotonic_time() - policy->trickle_since;
    policy->until += spent;
    policy->deadline += spent;
    return retry_policy_received(policy, 0);
}

/* S3 keeps the connection of a long write alive with white space. */
int64_t retry_policy_received(RetryPolicy *policy, size_t count)
{
    int64_t now = g_get_monotonic_time();
    policy->trickle += count;
    if (policy->trickle >= MIN_TRICKLE || policy->is_write) {
        policy->trickle = 0;
        policy->trickle_since = now;
    }
    int64_t too_slow = policy->trickle_since + policy->client->timeout / 2;
    return MIN(MIN(now + policy->silence, too_slow), policy->deadline);
}

void retry_policy_progressed(RetryPolicy *policy)
{
    policy->failures = 0;
    policy->until = g_get_monotonic_time() + policy->client->timeout;
}

bool retry_policy_back_off(RetryPolicy *policy, int64_t asked, int64_t *next_try)
{
    int64_t longest = MIN(FIRST_BACKOFF << MIN(policy->failures, 16), MAX_BACKOFF);
    *next_try = g_get_monotonic_time() + asked + g_random_int_range((int)longest / 2, (int)longest);
    policy->failures++;
    policy->until += asked;

    /* The first failure is always retried, since the process may have been suspended. An outage is
     * worth waiting out, but a server that has never answered is more likely a mistyped address. */
    return *next_try < policy->deadline && (*next_try < policy->until || policy->failures == 1) &&
           (policy->client->answer_time || policy->failures < FIRST_CONTACT_TRIES);
}
