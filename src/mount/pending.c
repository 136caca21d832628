#include "mount/pending.h"

#include "base/lock.h"
#include "base/ticker.h"
#include "base/units.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#define POLL_INTERVAL (500 * MILLISECOND)
#define PENDING_SIGNALS "\nSigPnd:"

struct PendingReads {
    Ticker *ticker;

    pthread_mutex_t mutex; /* guards the reads; innermost */
    GQueue reads;          /* oldest first */
};

/* A fatal signal leaves SIGKILL pending in each thread. FUSE's interrupt requests cannot be used
 * instead: they also come for signals that a program handles, and never for direct reads. */
static bool is_killed(pid_t thread)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", thread);
    g_autofree char *status = NULL;
    const char *line =
        g_file_get_contents(path, &status, NULL, NULL) ? strstr(status, PENDING_SIGNALS) : NULL;
    return line && g_ascii_strtoull(line + strlen(PENDING_SIGNALS), NULL, 16) >> (SIGKILL - 1) & 1;
}

static void interrupt_killed_readers(void *data)
{
    PendingReads *pending = data;
    int64_t long_ago = g_get_monotonic_time() - POLL_INTERVAL;
    g_autoptr(Lock) held = lock(&pending->mutex);
    for (GList *link = pending->reads.head; link; link = link->next) {
        PendingRead *read = link->data;
        if (read->started > long_ago)
            return;
        if (read->request && is_killed(fuse_req_ctx(read->request)->pid))
            fuse_reply_err(g_steal_pointer(&read->request), EINTR);
    }
}

PendingReads *pending_start(void)
{
    PendingReads *pending = g_new(PendingReads, 1);
    *pending = (PendingReads){.mutex = PTHREAD_MUTEX_INITIALIZER};
    pending->ticker = ticker_start("pending", POLL_INTERVAL, interrupt_killed_readers, pending);
    return pending;
}

void pending_stop(PendingReads *pending)
{
    ticker_stop(pending->ticker);
    g_free(pending);
}

void pending_add(PendingReads *pending, PendingRead *read, fuse_req_t request)
{
    *read = (PendingRead){request, g_get_monotonic_time(), {.data = read}};
    g_autoptr(Lock) held = lock(&pending->mutex);
    g_queue_push_tail_link(&pending->reads, &read->link);
}

fuse_req_t pending_remove(PendingReads *pending, PendingRead *read)
{
    g_autoptr(Lock) held = lock(&pending->mutex);
    g_queue_unlink(&pending->reads, &read->link);
    return read->request;
}
