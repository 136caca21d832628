#include "base/async.h"

static void arrive(void *data, const GError *error)
{
    Latch *latch = data;
    g_autoptr(Lock) held = lock(&latch->mutex);
    if (error && !latch->error)
        latch->error = g_error_copy(error);
    if (--latch->pending == 0)
        pthread_cond_signal(&latch->finished);
}

Done latch_add(Latch *latch)
{
    g_autoptr(Lock) held = lock(&latch->mutex);
    latch->pending++;
    return (Done){arrive, latch};
}

bool latch_wait(Latch *latch, GError **error)
{
    g_autoptr(Lock) held = lock(&latch->mutex);
    while (latch->pending > 0)
        pthread_cond_wait(&latch->finished, &latch->mutex);
    if (!latch->error)
        return true;
    g_propagate_error(error, g_steal_pointer(&latch->error));
    return false;
}
