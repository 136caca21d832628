/* lock.h - pthread locks, which ThreadSanitizer can see, with scope cleanup:
 *
 *     g_autoptr(Lock) held = lock(&thing->mutex);
 */
#pragma once

#include <glib.h>
#include <pthread.h>
#include <stdint.h>

typedef pthread_mutex_t Lock;

static inline Lock *lock(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void unlock(Lock *held)
{
    pthread_mutex_unlock(held);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lock, unlock)

/* Waits on `cond`. Returns false once g_get_monotonic_time() has reached `deadline`. */
bool cond_wait_until(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t deadline);

/* Starts a thread that takes no signals. Like g_malloc, aborts if the system has none to give. */
pthread_t thread_start(const char *name, void *(*run)(void *), void *data);

/* A GSpawnChildSetupFunc for programs that such a thread starts, which would inherit its mask. */
void unblock_signals(void *unused);
