#include "mount/refresher.h"

#include "base/io.h"
#include "base/lock.h"
#include "base/ticker.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

struct Refresher {
    GStrv argv;
    Ticker *ticker;

    pthread_mutex_t mutex; /* guards the rest; innermost */
    pid_t child;           /* 0: none */
    bool stopping;
};

static void prepare_child(void *data)
{
    unblock_signals(data);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static bool spawn(Refresher *refresher, int *messages)
{
    g_autoptr(Lock) held = lock(&refresher->mutex);
    g_autoptr(GError) error = NULL;
    if (!refresher->stopping &&
        !g_spawn_async_with_pipes(
            NULL, refresher->argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_FILE_AND_ARGV_ZERO,
            prepare_child, NULL, &refresher->child, NULL, NULL, messages, &error))
        g_warning("cannot refresh: %s", error->message);
    return refresher->child != 0;
}

static void refresh(void *data)
{
    Refresher *refresher = data;
    g_auto(Fd) messages = -1;
    if (!spawn(refresher, &messages))
        return;

    g_autoptr(GString) said = g_string_new(NULL);
    char part[1024];
    for (ssize_t count; (count = read(messages, part, sizeof part)) > 0;)
        g_string_append_len(said, part, count);

    /* It has closed its messages, so it is ending. */
    g_autoptr(Lock) held = lock(&refresher->mutex);
    int status = 0;
    waitpid(refresher->child, &status, 0);
    refresher->child = 0;
    if (status != 0 && !refresher->stopping)
        g_warning("the refresh failed: %s", g_strchomp(said->str));
}

Refresher *refresher_start(char *const *arguments, int64_t every)
{
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    g_strv_builder_add_many(argv, "/proc/self/exe", PACKAGE_NAME, NULL);
    g_strv_builder_addv(argv, (const char **)arguments);

    Refresher *refresher = g_new(Refresher, 1);
    *refresher = (Refresher){g_strv_builder_end(argv), .mutex = PTHREAD_MUTEX_INITIALIZER};
    refresher->ticker = ticker_start("refresher", every, refresh, refresher);
    return refresher;
}

void refresher_stop(Refresher *refresher)
{
    lock(&refresher->mutex);
    refresher->stopping = true;
    if (refresher->child)
        kill(refresher->child, SIGTERM);
    unlock(&refresher->mutex);

    ticker_stop(refresher->ticker);
    g_strfreev(refresher->argv);
    g_free(refresher);
}
