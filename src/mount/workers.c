#include "mount/workers.h"

#include "base/lock.h"
#include "base/units.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/resource.h>

#define MIN_BASE_WORKERS 2
#define MAX_BASE_WORKERS 16
#define MAX_WORKERS 32

/* A request counts as having blocked if it read from a disk, or if it took very long. */
#define DISK_TIME (MILLISECOND / 10)
#define VERY_LONG (10 * MILLISECOND)
#define EXTRA_WORKER_IDLE (1 * SECOND)

struct Workers {
    struct fuse_session *session;
    unsigned base_count;
    void (*ended)(void);
    _Atomic int status;
    _Atomic unsigned listening;
    _Atomic int64_t waited_at;

    pthread_mutex_t mutex; /* guards the rest; innermost */
    pthread_cond_t woken;
    pthread_t threads[MAX_WORKERS];
    unsigned started, wakeups;
    _Atomic unsigned active; /* may be read without the mutex */
    bool closing;
};

static void *work(void *data);

static void add_worker(Workers *workers)
{
    g_autoptr(Lock) held = lock(&workers->mutex);
    if (workers->closing || workers->active == MAX_WORKERS)
        return;
    if (workers->active++ == workers->started) {
        workers->threads[workers->started++] = thread_start("fuse", work, workers);
    } else {
        workers->wakeups++;
        pthread_cond_signal(&workers->woken);
    }
}

static void park(Workers *workers)
{
    g_autoptr(Lock) held = lock(&workers->mutex);
    if (workers->active <= workers->base_count)
        return;
    workers->active--;
    while (workers->wakeups == 0 && !workers->closing)
        pthread_cond_wait(&workers->woken, &workers->mutex);
    workers->wakeups -= workers->wakeups > 0;
}

static bool has_waited(int64_t duration, long *blocks_read)
{
    struct rusage usage;
    if (duration < DISK_TIME || getrusage(RUSAGE_THREAD, &usage) != 0)
        return false;
    bool used_disk = usage.ru_inblock != *blocks_read;
    *blocks_read = usage.ru_inblock;
    return used_disk || duration > VERY_LONG;
}

/* This is the only point at which a worker can be cancelled. */
static int receive(Workers *workers, struct fuse_buf *buffer)
{
    workers->listening++;
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
    int size = fuse_session_receive_buf(workers->session, buffer);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    workers->listening--;
    return size;
}

static void answer_requests(Workers *workers, struct fuse_buf *buffer)
{
    long blocks_read = 0;
    int size;
    while ((size = receive(workers, buffer)) > 0 || size == -EINTR) {
        int64_t start = g_get_monotonic_time();
        if (size > 0)
            fuse_session_process_buf(workers->session, buffer);

        int64_t now = g_get_monotonic_time();
        if (has_waited(now - start, &blocks_read)) {
            workers->waited_at = now;
            if (workers->listening == 0)
                add_worker(workers);
        } else if (workers->active > workers->base_count &&
                   now - workers->waited_at > EXTRA_WORKER_IDLE) {
            park(workers);
        }
    }
    if (size < 0)
        workers->status = size;
}

static void free_buffer(void *buffer)
{
    free(((struct fuse_buf *)buffer)->mem);
}

static void *work(void *data)
{
    Workers *workers = data;
    struct fuse_buf buffer = {};
    pthread_cleanup_push(free_buffer, &buffer);
    answer_requests(workers, &buffer);
    pthread_cleanup_pop(true);

    fuse_session_exit(workers->session);
    workers->ended();
    return NULL;
}

Workers *workers_start(struct fuse_session *session, void (*ended)(void))
{
    unsigned processors = g_get_num_processors();
    Workers *workers = g_new(Workers, 1);
    *workers = (Workers){
        .session = session,
        .base_count = CLAMP(processors, MIN_BASE_WORKERS, MAX_BASE_WORKERS),
        .ended = ended,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .woken = PTHREAD_COND_INITIALIZER,
    };
    for (unsigned i = 0; i < workers->base_count; i++)
        add_worker(workers);
    return workers;
}

int workers_stop(Workers *workers)
{
    lock(&workers->mutex);
    workers->closing = true;
    pthread_cond_broadcast(&workers->woken);
    unlock(&workers->mutex);
    for (unsigned i = 0; i < workers->started; i++)
        pthread_cancel(workers->threads[i]);
    for (unsigned i = 0; i < workers->started; i++)
        pthread_join(workers->threads[i], NULL);

    int status = workers->status;
    g_free(workers);
    return status;
}
