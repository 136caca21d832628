#include "base/pool.h"

#include "base/lock.h"

typedef struct {
    void (*run)(void *data);
    void *data;
} Job;

struct Pool {
    const char *name;
    unsigned max_threads;

    pthread_mutex_t mutex; /* guards the rest; innermost */
    pthread_cond_t changed;
    GQueue jobs;
    GArray *threads; /* of pthread_t */
    unsigned idle;
    bool closing;
};

static Job *take_job(Pool *pool)
{
    g_autoptr(Lock) held = lock(&pool->mutex);
    pool->idle++;
    while (g_queue_is_empty(&pool->jobs) && !pool->closing)
        pthread_cond_wait(&pool->changed, &pool->mutex);
    pool->idle--;
    return g_queue_pop_head(&pool->jobs);
}

static void *work(void *data)
{
    for (Job *job; (job = take_job(data)); g_free(job))
        job->run(job->data);
    return NULL;
}

Pool *pool_new(const char *name, unsigned max_threads)
{
    Pool *pool = g_new(Pool, 1);
    *pool = (Pool){
        .name = name,
        .max_threads = max_threads,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .threads = g_array_new(false, false, sizeof(pthread_t)),
    };
    return pool;
}

void pool_push(Pool *pool, void (*run)(void *data), void *data)
{
    Job *job = g_new(Job, 1);
    *job = (Job){run, data};

    g_autoptr(Lock) held = lock(&pool->mutex);
    g_queue_push_tail(&pool->jobs, job);
    /* No thread starts while the pool closes: only a job can push then, and its thread goes on. */
    if (pool->jobs.length > pool->idle && pool->threads->len < pool->max_threads &&
        !pool->closing) {
        pthread_t thread = thread_start(pool->name, work, pool);
        g_array_append_val(pool->threads, thread);
    }
    pthread_cond_signal(&pool->changed);
}

void pool_free(Pool *pool)
{
    lock(&pool->mutex);
    pool->closing = true;
    pthread_cond_broadcast(&pool->changed);
    unlock(&pool->mutex);

    for (unsigned i = 0; i < pool->threads->len; i++)
        pthread_join(g_array_index(pool->threads, pthread_t, i), NULL);
    g_array_unref(pool->threads);
    g_free(pool);
}
