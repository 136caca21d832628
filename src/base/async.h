/* async.h - how asynchronous calls report, and how a blocking caller waits for one.
 * Threads: callbacks run on any thread, perhaps before the call returns, and must not block. */
#pragma once

#include "base/lock.h"

/* Called exactly once. `error` is NULL on success, and is only lent. */
typedef struct {
    void (*call)(void *data, const GError *error);
    void *data;
} Done;

static inline void done_call(Done done, const GError *error)
{
    done.call(done.data, error);
}

/* Receives a range: `write` is called for each part in order, then `done`. Both get `done.data`. */
typedef struct {
    void (*write)(void *data, const uint8_t *bytes, size_t count);
    Done done;
} Sink;

/* Lives on the waiter's stack, and waits for any number of calls:
 *
 *     Latch latch = LATCH_INIT;
 *     start_something(..., latch_add(&latch));
 *     return latch_wait(&latch, error);
 */
typedef struct {
    pthread_mutex_t mutex; /* guards the rest; innermost */
    pthread_cond_t finished;
    size_t pending;
    GError *error;
} Latch;

#define LATCH_INIT ((Latch){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0, NULL})

Done latch_add(Latch *latch);

/* Returns when all calls have ended, with the first error among them. */
bool latch_wait(Latch *latch, GError **error);
