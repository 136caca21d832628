#include "base/lock.h"

#include "base/units.h"

#include <signal.h>

bool cond_wait_until(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t deadline)
{
    struct timespec until = {.tv_sec = deadline / SECOND, .tv_nsec = deadline % SECOND * 1000};
    return pthread_cond_clockwait(cond, mutex, CLOCK_MONOTONIC, &until) == 0;
}

pthread_t thread_start(const char *name, void *(*run)(void *), void *data)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);

    pthread_t thread;
    int status = pthread_create(&thread, NULL, run, data);
    if (status != 0)
        g_error("cannot start the %s thread: %s", name, g_strerror(status));
    pthread_setname_np(thread, name);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return thread;
}

void unblock_signals(void *)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}
