#include "cli/progress_bar.h"

#include "base/io.h"
#include "base/ticker.h"
#include "base/units.h"

#include <inttypes.h>
#include <sys/ioctl.h>

#define FIRST_DRAW (300 * MILLISECOND) /* a quicker job shows no bar */
#define REDRAW (100 * MILLISECOND)
#define BAR_CELLS 16
#define DEFAULT_COLUMNS 80
#define ERASE_LINE "\r\033[K"

struct ProgressBar {
    const char *label;
    Progress progress;
    int64_t started;
    Ticker *ticker; /* NULL if there is no terminal to draw on */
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

static void draw(void *data)
{
    ProgressBar *bar = data;
    if (g_get_monotonic_time() - bar->started < FIRST_DRAW)
        return;
    g_autoptr(GString) line = g_string_new(NULL);
    describe(bar, line);

    /* The line is cut to the terminal's width, because a wrapped line could not be erased. */
    struct winsize window = {};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    g_string_truncate(line, (window.ws_col ? window.ws_col : DEFAULT_COLUMNS) - 1);

    g_string_prepend(line, ERASE_LINE);
    showing = true;
    write_all(STDERR_FILENO, line->str, line->len);
}

ProgressBar *progress_bar_new(const char *label)
{
    ProgressBar *bar = g_new(ProgressBar, 1);
    *bar = (ProgressBar){.label = label, .started = g_get_monotonic_time()};
    if (isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0)
        bar->ticker = ticker_start("progress", REDRAW, draw, bar);
    return bar;
}

Progress *progress_bar_progress(ProgressBar *bar)
{
    return &bar->progress;
}

void progress_bar_free(ProgressBar *bar)
{
    g_clear_pointer(&bar->ticker, ticker_stop);
    if (atomic_exchange(&showing, false))
        write_all(STDERR_FILENO, ERASE_LINE, strlen(ERASE_LINE));
    g_free(bar);
}
