/* progress_bar.c - draws a job's Progress on standard error, from a thread of its own. */
#include "base/io.h"
#include "base/lock.h"
#include "base/units.h"
#include "cli/cli.h"

#include <inttypes.h>
#include <sys/ioctl.h>

#define FIRST_DRAW (300 * MILLISECOND) /* a quicker job shows no bar */
#define REDRAW (100 * MILLISECOND)
#define BAR_CELLS 16
#define DEFAULT_COLUMNS 80
#define ERASE_LINE "\r\033[K"

struct ProgressBar {
    char *label;
    Progress progress;
    int64_t started;
    bool has_thread;
    pthread_t thread;

    pthread_mutex_t mutex; /* guards `done`; innermost */
    pthread_cond_t changed;
    bool done;
};

static atomic_bool showing;

const char *progress_bar_eraser(void)
{
    return showing ? ERASE_LINE : "";
}

static void append_size(GString *line, const char *before, uint64_t size)
{
    g_autofree char *text = g_format_size(size);
    /* GLib puts a no-break space before the unit. The line is cut by bytes, so it stays ASCII. */
    g_autofree char *ascii = g_str_to_ascii(text, "C");
    g_string_append_printf(line, "%s%s", before, ascii);
}

static void describe(ProgressBar *bar, GString *line)
{
    uint64_t done = bar->progress.bytes_done;
    uint64_t total = bar->progress.bytes_total;
    uint64_t rows = bar->progress.rows_done;
    double rate = (double)done * SECOND / (double)(g_get_monotonic_time() - bar->started);

    g_string_append(line, bar->label);
    if (total > 0) {
        double share = (double)MIN(done, total) / (double)total;
        g_string_append(line, " [");
        for (int i = 0; i < BAR_CELLS; i++)
            g_string_append_c(line, i < (int)(share * BAR_CELLS) ? '#' : '-');
        g_string_append_printf(line, "] %3d%%", (int)(share * 100));
    }
    append_size(line, "  ", done);
    append_size(line, "  ", (uint64_t)rate);
    g_string_append(line, "/s");
    if (total > done && rate >= 1) {
        uint64_t left = (uint64_t)((double)(total - done) / rate);
        g_string_append_printf(line, "  %" PRIu64 ":%02" PRIu64 " left", left / 60, left % 60);
    }
    if (rows > 0)
        g_string_append_printf(line, "  %" PRIu64 " rows", rows);
}

static void draw(ProgressBar *bar)
{
    g_autoptr(GString) line = g_string_new(NULL);
    describe(bar, line);

    /* A line that wrapped could not be erased. */
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    g_string_truncate(line, (window.ws_col ? window.ws_col : DEFAULT_COLUMNS) - 1);

    g_string_prepend(line, ERASE_LINE);
    showing = true;
    write_all(STDERR_FILENO, line->str, line->len);
}

static bool ends_within(ProgressBar *bar, int64_t delay)
{
    int64_t deadline = g_get_monotonic_time() + delay;
    g_autoptr(Lock) held = lock(&bar->mutex);
    while (!bar->done)
        if (!cond_wait_until(&bar->changed, &bar->mutex, deadline))
            return false;
    return true;
}

static void *keep_drawing(void *bar)
{
    for (int64_t delay = FIRST_DRAW; !ends_within(bar, delay); delay = REDRAW)
        draw(bar);
    if (atomic_exchange(&showing, false))
        write_all(STDERR_FILENO, ERASE_LINE, strlen(ERASE_LINE));
    return NULL;
}

ProgressBar *progress_bar_new(const char *label)
{
    ProgressBar *bar = g_new(ProgressBar, 1);
    *bar = (ProgressBar){
        .label = g_strdup(label),
        .started = g_get_monotonic_time(),
        .has_thread = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    if (bar->has_thread)
        bar->thread = thread_start("progress", keep_drawing, bar);
    return bar;
}

Progress *progress_bar_progress(ProgressBar *bar)
{
    return &bar->progress;
}

void progress_bar_free(ProgressBar *bar)
{
    lock(&bar->mutex);
    bar->done = true;
    pthread_cond_signal(&bar->changed);
    unlock(&bar->mutex);

    if (bar->has_thread)
        pthread_join(bar->thread, NULL);
    g_free(bar->label);
    g_free(bar);
}
