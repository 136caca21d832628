#include "base/ticker.h"

#include "base/lock.h"

struct Ticker {
    int64_t pause;
    void (*tick)(void *data);
    void *data;

    pthread_mutex_t mutex; /* guards `stopping`; innermost */
    pthread_cond_t changed;
    bool stopping;
    pthread_t thread;
};

static bool wait_for_tick(Ticker *ticker)
{
    int64_t deadline = g_get_monotonic_time() + ticker->pause;
    g_autoptr(Lock) held = lock(&ticker->mutex);
    while (!ticker->stopping && cond_wait_until(&ticker->changed, &ticker->mutex, deadline))
        continue;
    return !ticker->stopping;
}

static void *run(void *data)
{
    Ticker *ticker = data;
    while (wait_for_tick(ticker))
        ticker->tick(ticker->data);
    return NULL;
}

Ticker *ticker_start(const char *name, int64_t pause, void (*tick)(void *data), void *data)
{
    Ticker *ticker = g_new(Ticker, 1);
    *ticker = (Ticker){pause, tick, data, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    ticker->thread = thread_start(name, run, ticker);
    return ticker;
}

void ticker_stop(Ticker *ticker)
{
    lock(&ticker->mutex);
    ticker->stopping = true;
    pthread_cond_signal(&ticker->changed);
    unlock(&ticker->mutex);
    pthread_join(ticker->thread, NULL);
    g_free(ticker);
}
