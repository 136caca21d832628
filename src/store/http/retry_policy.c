#include "store/http/retry_policy.h"

#include "base/units.h"

#define DEADLINE_IN_PATIENCES 20
#define FIRST_BACKOFF (50 * MILLISECOND)
#define MAX_BACKOFF (4 * SECOND)
#define FIRST_CONTACT_TRIES 3
#define MIN_SILENCE SECOND

/* What a connection must bring in each half of the patience. The largest range that the cache asks
 * for then ends before the deadline. */
#define MIN_TRICKLE (64 * KIB)

void retry_policy_start(RetryPolicy *patience, Client *client, bool is_write)
{
    int64_t deadline = patience->deadline
                           ? patience->deadline
                           : g_get_monotonic_time() + DEADLINE_IN_PATIENCES * client->patience;
    *patience = (RetryPolicy){client, is_write, .deadline = deadline};
}

/* A stall is mostly one bad connection, so the first tries are given up soon and many fit into the
 * patience. The last is long enough for a server that is merely slow. So is every try of a write,
 * whose server may be at work, and of a server that is yet to show its speed. */
static int64_t allowed_silence(const RetryPolicy *patience)
{
    static const int shares[] = {16, 16, 16, 8, 8, 4, 2};
    const Client *client = patience->client;
    int64_t longest = client->patience / 2;
    if (patience->is_write || !client->answer_time)
        return longest;
    int64_t share = client->patience / shares[MIN(patience->failures, G_N_ELEMENTS(shares) - 1)];
    return MIN(MAX(MAX(share, MIN_SILENCE), 4 * client->answer_time), longest);
}

bool retry_policy_begin(RetryPolicy *patience, int64_t *expires)
{
    int64_t now = patience->begun = patience->trickle_since = g_get_monotonic_time();
    if (!patience->until)
        patience->until = now + patience->client->patience;
    patience->silence = allowed_silence(patience);
    patience->trickle = 0;
    *expires = MIN(now + patience->silence, patience->deadline);
    return now < patience->deadline;
}

void retry_policy_answered(RetryPolicy *patience)
{
    Client *client = patience->client;
    patience->trickle_since = g_get_monotonic_time();
    int64_t earlier = client->answer_time;
    client->answer_time =
        MAX(patience->trickle_since - patience->begun + 1, earlier - earlier / 64);
}

/* The time that sending takes is not counted, so an upload may be as slow as the link makes it. */
int64_t retry_policy_sent(RetryPolicy *patience)
{
    int64_t spent = g_get_monotonic_time() - patience->trickle_since;
    patience->until += spent;
    patience->deadline += spent;
    return retry_policy_heard(patience, 0);
}

/* S3 keeps the connection of a long write alive with white space. */
int64_t retry_policy_heard(RetryPolicy *patience, size_t count)
{
    int64_t now = g_get_monotonic_time();
    patience->trickle += count;
    if (patience->trickle >= MIN_TRICKLE || patience->is_write) {
        patience->trickle = 0;
        patience->trickle_since = now;
    }
    int64_t too_slow = patience->trickle_since + patience->client->patience / 2;
    return MIN(MIN(now + patience->silence, too_slow), patience->deadline);
}

void retry_policy_progressed(RetryPolicy *patience)
{
    patience->failures = 0;
    patience->until = g_get_monotonic_time() + patience->client->patience;
}

bool retry_policy_back_off(RetryPolicy *patience, int64_t asked, int64_t *next_try)
{
    int64_t longest = MIN(FIRST_BACKOFF << MIN(patience->failures, 16), MAX_BACKOFF);
    *next_try = g_get_monotonic_time() + asked + g_random_int_range((int)longest / 2, (int)longest);
    patience->failures++;
    patience->until += asked;

    /* The first failure is always forgiven: the process may have been suspended. An outage is worth
     * waiting out, but a server that has never answered is more likely a typing mistake. */
    return *next_try < patience->deadline &&
           (*next_try < patience->until || patience->failures == 1) &&
           (patience->client->answer_time || patience->failures < FIRST_CONTACT_TRIES);
}
