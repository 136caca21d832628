#include "mount/refresher.h"

#include "base/environment.h"
#include "base/error.h"
#include "base/io.h"
#include "base/units.h"
#include "mount/watcher.h"
#include "ops/index/source.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* A failed read waits at most this long for the refresh that it started. */
#define MAX_READ_WAIT (30 * SECOND)

/* After a refresh that did not help, failed reads start no other for this long. */
#define RETRY_AFTER (60 * SECOND)

#define POLL_MILLISECONDS 50
#define MESSAGE_PREFIX PACKAGE_NAME ": "

typedef struct {
    int64_t blob;
    Done done;
} Report;

struct Refresher {
    Filesystem *fs;
    GStrv arguments;
    int64_t every;
    pthread_t thread;

    /* Only the refresher's thread uses these. */
    GQueue held; /* of Report: those that wait for a refresh */
    int64_t due, retry_at;

    pthread_mutex_t mutex; /* guards the rest; innermost */
    pthread_cond_t changed;
    GQueue reports; /* of Report */
    pid_t child;    /* 0: none */
    bool stopping;
};

/* The lake table whose refresh may make this blob readable again, or NULL. */
static char *table_to_refresh(Refresher *refresher, int64_t blob)
{
    g_autoptr(PooledCatalog) catalog = catalog_pool_take(refresher->fs->catalogs, NULL);
    return catalog ? lake_table_of_blob(catalog, blob) : NULL;
}

/* Completes the reports. The mount first moves to any new commit, so that a new open succeeds. */
static void complete(Refresher *refresher, GQueue *reports)
{
    if (reports->length > 0)
        watcher_poll(refresher->fs->watcher);
    for (Report *report; (report = g_queue_pop_head(reports)); g_free(report))
        done_call(report->done, NULL);
}

static GQueue take_reports(Refresher *refresher)
{
    g_autoptr(Lock) held = lock(&refresher->mutex);
    GQueue reports = refresher->reports;
    g_queue_init(&refresher->reports);
    return reports;
}

/* Keeps the reports that a refresh may resolve in `held`, and completes the others. */
static void triage_reports(Refresher *refresher, GQueue reports)
{
    bool is_too_soon = g_get_monotonic_time() < refresher->retry_at;
    GQueue others = G_QUEUE_INIT;
    for (Report *report; (report = g_queue_pop_head(&reports));) {
        g_autofree char *table = is_too_soon ? NULL : table_to_refresh(refresher, report->blob);
        g_queue_push_tail(table ? &refresher->held : &others, report);
    }
    complete(refresher, &others);
}

static void prepare_child(void *data)
{
    unblock_signals(data);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static bool spawn(Refresher *refresher, const char *table, int *messages, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "/proc/self/exe", PACKAGE_NAME, NULL);
    g_strv_builder_addv(builder, (const char **)refresher->arguments);
    if (table)
        g_strv_builder_add_many(builder, "--", table, NULL);
    g_auto(GStrv) argv = g_strv_builder_end(builder);

    g_autoptr(Lock) held = lock(&refresher->mutex);
    return !refresher->stopping &&
           g_spawn_async_with_pipes(environment_directory(), argv, NULL,
                                    G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_FILE_AND_ARGV_ZERO,
                                    prepare_child, NULL, &refresher->child, NULL, NULL, messages,
                                    error);
}

/* Collects the child's standard error until it ends, and handles new reports meanwhile. */
static void wait_for_child(Refresher *refresher, int messages, GString *output)
{
    int64_t deadline = g_get_monotonic_time() + MAX_READ_WAIT;
    for (ssize_t count = 1; count > 0;) {
        char part[1024];
        if (poll(&(struct pollfd){messages, POLLIN}, 1, POLL_MILLISECONDS) > 0 &&
            (count = read(messages, part, sizeof part)) > 0)
            g_string_append_len(output, part, count);
        triage_reports(refresher, take_reports(refresher));
        if (g_get_monotonic_time() > deadline)
            complete(refresher, &refresher->held);
    }
}

/* Fails with no error if the refresher is being stopped. */
static bool run_child(Refresher *refresher, const char *table, GError **error)
{
    g_auto(Fd) messages = -1;
    if (!spawn(refresher, table, &messages, error))
        return false;
    g_autoptr(GString) output = g_string_new(NULL);
    wait_for_child(refresher, messages, output);

    /* The child has closed its standard error, so waitpid() will not block for long. */
    g_autoptr(Lock) held = lock(&refresher->mutex);
    int status = 0;
    waitpid(refresher->child, &status, 0);
    refresher->child = 0;
    if (status == 0 || refresher->stopping)
        return status == 0;
    if (WIFSIGNALED(status))
        return fail(error, ERROR_FAILED, "%s", g_strsignal(WTERMSIG(status)));
    if (g_str_has_prefix(output->str, MESSAGE_PREFIX))
        g_string_erase(output, 0, strlen(MESSAGE_PREFIX));
    return fail(error, ERROR_FAILED, "%s", g_strchomp(output->str));
}

/* A NULL `table` means all of them. */
static void refresh(Refresher *refresher, const char *table)
{
    g_autoptr(GError) error = NULL;
    if (run_child(refresher, table, &error)) {
        refresher->fs->refreshed_at = g_get_real_time();
    } else if (error) {
        g_prefix_error(&error, "the refresh failed: ");
        filesystem_record_failure(refresher->fs, error);
    }
}

static void refresh_for_blob(Refresher *refresher, int64_t blob)
{
    g_autofree char *table = table_to_refresh(refresher, blob);
    if (!table)
        return;
    g_message("%s: a file of its source is gone or changed, so it is being refreshed", table);
    refresh(refresher, table);
    g_autofree char *still_broken = table_to_refresh(refresher, blob);
    if (still_broken)
        refresher->retry_at = g_get_monotonic_time() + RETRY_AFTER;
}

static void schedule(Refresher *refresher)
{
    refresher->due = refresher->every ? g_get_monotonic_time() + refresher->every : 0;
}

/* Returns false once the refresher is being stopped. */
static bool wait_for_work(Refresher *refresher)
{
    g_autoptr(Lock) held = lock(&refresher->mutex);
    while (!refresher->stopping && refresher->reports.length + refresher->held.length == 0) {
        if (!refresher->due)
            pthread_cond_wait(&refresher->changed, &refresher->mutex);
        else if (!cond_wait_until(&refresher->changed, &refresher->mutex, refresher->due))
            break;
    }
    return !refresher->stopping;
}

static void *run(void *data)
{
    Refresher *refresher = data;
    for (schedule(refresher); wait_for_work(refresher);) {
        triage_reports(refresher, take_reports(refresher));
        const Report *first = g_queue_peek_head(&refresher->held);
        if (first) {
            refresh_for_blob(refresher, first->blob);
        } else if (refresher->due && g_get_monotonic_time() >= refresher->due) {
            refresh(refresher, NULL);
            schedule(refresher);
        }
        GQueue held = refresher->held;
        g_queue_init(&refresher->held);
        triage_reports(refresher, held);
    }
    GQueue last = take_reports(refresher);
    complete(refresher, &last);
    complete(refresher, &refresher->held);
    return NULL;
}

Refresher *refresher_new(Filesystem *fs, char *const *arguments, int64_t every)
{
    Refresher *refresher = g_new(Refresher, 1);
    *refresher = (Refresher){
        .fs = fs,
        .arguments = g_strdupv((char **)arguments),
        .every = every,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    refresher->thread = thread_start("refresher", run, refresher);
    return refresher;
}

void refresher_report(Refresher *refresher, int64_t blob, Done done)
{
    lock(&refresher->mutex);
    bool is_taken = !refresher->stopping;
    if (is_taken)
        g_queue_push_tail(&refresher->reports, g_memdup2(&(Report){blob, done}, sizeof(Report)));
    pthread_cond_signal(&refresher->changed);
    unlock(&refresher->mutex);
    if (!is_taken)
        done_call(done, NULL);
}

void refresher_stop(Refresher *refresher)
{
    lock(&refresher->mutex);
    refresher->stopping = true;
    if (refresher->child)
        kill(refresher->child, SIGTERM);
    pthread_cond_signal(&refresher->changed);
    unlock(&refresher->mutex);
    pthread_join(refresher->thread, NULL);
}

void refresher_free(Refresher *refresher)
{
    g_strfreev(refresher->arguments);
    g_free(refresher);
}
