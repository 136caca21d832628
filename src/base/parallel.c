#include "base/parallel.h"

#include "base/async.h"
#include "base/pool.h"

#include <stdatomic.h>

typedef struct {
    const GPtrArray *items;
    ParallelJob job;
    void *data;
    atomic_size_t next;
    Done done; /* once for each worker */
} Work;

static void work_through(void *data)
{
    Work *work = data;
    g_autoptr(GError) error = NULL;
    for (size_t i; (i = work->next++) < work->items->len;)
        if (!work->job(work->items->pdata[i], work->data, &error))
            work->next = work->items->len;
    done_call(work->done, error);
}

bool parallel_each(const GPtrArray *items, ParallelJob job, void *data, GError **error)
{
    return parallel_each_on(REMOTE_THREADS, items, job, data, error);
}

bool parallel_each_on(unsigned threads, const GPtrArray *items, ParallelJob job, void *data,
                      GError **error)
{
    size_t workers = MIN(items->len, threads);
    Latch latch = LATCH_INIT;
    Work work = {items, job, data};
    for (size_t i = 0; i < workers; i++)
        work.done = latch_add(&latch);

    g_autoptr(Pool) pool = pool_new("parallel", threads);
    for (size_t i = 1; i < workers; i++)
        pool_push(pool, work_through, &work);
    if (workers > 0)
        work_through(&work);
    return latch_wait(&latch, error);
}
