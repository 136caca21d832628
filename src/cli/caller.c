#include "cli/caller.h"

#include <glib.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

static const int CHANGED_SIGNALS[] = {SIGPIPE, SIGCHLD, SIGINT, SIGTERM};

static struct {
    GStrv environment;
    struct rlimit open_files;
    struct sigaction actions[G_N_ELEMENTS(CHANGED_SIGNALS)];
    sigset_t blocked;
} saved;

void caller_save_state(void)
{
    saved.environment = g_get_environ();
    getrlimit(RLIMIT_NOFILE, &saved.open_files);
    for (size_t i = 0; i < G_N_ELEMENTS(CHANGED_SIGNALS); i++)
        sigaction(CHANGED_SIGNALS[i], NULL, &saved.actions[i]);
    sigprocmask(SIG_SETMASK, NULL, &saved.blocked);
}

void caller_restore_state(void)
{
    environ = saved.environment;
    setrlimit(RLIMIT_NOFILE, &saved.open_files);
    for (size_t i = 0; i < G_N_ELEMENTS(CHANGED_SIGNALS); i++)
        sigaction(CHANGED_SIGNALS[i], &saved.actions[i], NULL);
    sigprocmask(SIG_SETMASK, &saved.blocked, NULL);
}
