/* bench-read: threads take jobs from a list, in its order, until it or the time runs out.
 * A line of the list is "SIZE HASH PATH" or, with --fetch, "SIZE OFFSET URL".
 * Prints "SECONDS BYTES" ten times a second, and last when it has finished. */
#include "read.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/units.h"

#include <inttypes.h>
#include <stdio.h>

#define REPORT_INTERVAL (100 * MILLISECOND)

typedef struct {
    Settings settings;
    gboolean fetch;
    int thread_count;
    double seconds;
    GArray *jobs; /* of Job */

    atomic_size_t next;
    atomic_uint_fast64_t bytes;
    atomic_bool stop;

    pthread_mutex_t mutex; /* guards what follows */
    pthread_cond_t finished;
    int running;
    GError *error; /* the first */
} Run;

static void *work(void *data)
{
    Run *run = data;
    g_autoptr(Worker) worker = worker_new(&run->settings, &run->bytes, &run->stop);
    g_autoptr(GError) error = NULL;
    for (size_t index; !run->stop && (index = run->next++) < run->jobs->len;) {
        const Job *job = &g_array_index(run->jobs, Job, index);
        if (!(run->fetch ? worker_fetch_range : worker_read_file)(worker, job, &error))
            run->stop = true;
    }

    g_autoptr(Lock) held = lock(&run->mutex);
    if (!run->error)
        run->error = g_steal_pointer(&error);
    if (--run->running == 0)
        pthread_cond_signal(&run->finished);
    return NULL;
}

static void report_until_finished(Run *run, int64_t start)
{
    g_autoptr(Lock) held = lock(&run->mutex);
    do {
        if (run->running > 0)
            cond_wait_until(&run->finished, &run->mutex, g_get_monotonic_time() + REPORT_INTERVAL);
        double seconds = (double)(g_get_monotonic_time() - start) / SECOND;
        printf("%f %" PRIuFAST64 "\n", seconds, run->bytes);
        if (seconds >= run->seconds)
            run->stop = true;
    } while (run->running > 0);
}

static bool run_jobs(Run *run, GError **error)
{
    g_autofree pthread_t *threads = g_new0(pthread_t, run->thread_count);
    run->running = run->thread_count;
    int64_t start = g_get_monotonic_time();
    for (int i = 0; i < run->thread_count; i++)
        threads[i] = thread_start("reader", work, run);
    report_until_finished(run, start);
    for (int i = 0; i < run->thread_count; i++)
        pthread_join(threads[i], NULL);

    if (!run->error)
        return true;
    g_propagate_error(error, run->error);
    return false;
}

/* The jobs point into `text`. */
static GArray *parse_jobs(char *text)
{
    GArray *jobs = g_array_new(false, false, sizeof(Job));
    for (char *line; (line = strsep(&text, "\n")) && *line;) {
        Job job = {.size = g_ascii_strtoull(line, &line, 10)};
        job.detail = g_ascii_strtoull(line, &line, 10);
        job.name = g_strchug(line);
        g_array_append_val(jobs, job);
    }
    return jobs;
}

static bool run_command(int argc, char **argv, GError **error)
{
    Run run = {.thread_count = 1,
               .seconds = G_MAXDOUBLE,
               .mutex = PTHREAD_MUTEX_INITIALIZER,
               .finished = PTHREAD_COND_INITIALIZER};
    g_autofree char *save = NULL;
    const GOptionEntry entries[] = {
        {"threads", 0, 0, G_OPTION_ARG_INT, &run.thread_count, "How many jobs at once", "N"},
        {"seconds", 0, 0, G_OPTION_ARG_DOUBLE, &run.seconds, "Stop after this long", "S"},
        {"sizes-only", 0, 0, G_OPTION_ARG_NONE, &run.settings.sizes_only, "Do not hash"},
        {"fetch", 0, 0, G_OPTION_ARG_NONE, &run.fetch, "The jobs are ranges of URLs"},
        {"save", 0, 0, G_OPTION_ARG_FILENAME, &save, "Keep what is fetched here", "DIRECTORY"},
        {0},
    };
    g_autoptr(GOptionContext) options = g_option_context_new("LIST");
    g_option_context_add_main_entries(options, entries, NULL);
    if (!g_option_context_parse(options, &argc, &argv, error))
        return false;
    if (argc != 2 || run.thread_count < 1)
        return fail(error, ERROR_USAGE, "give one list of jobs, and at least one thread");

    g_autofree char *text = NULL;
    if (!g_file_get_contents(argv[1], &text, NULL, error))
        return false;
    g_autoptr(GArray) jobs = parse_jobs(text);
    run.jobs = jobs;
    run.settings.save = save;
    return run_jobs(&run, error);
}

int main(int argc, char **argv)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    g_autoptr(GError) error = NULL;
    if (run_command(argc, argv, &error))
        return 0;
    g_printerr("bench-read: %s\n", error->message);
    return 1;
}
