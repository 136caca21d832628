#include "cli/journal.h"

#include "base/error.h"
#include "base/io.h"
#include "base/lock.h"
#include "base/units.h"
#include "cli/cell.h"

#include <fcntl.h>
#include <syslog.h>

#define WINDOW (60 * SECOND)
#define LINES_A_WINDOW 20

static struct {
    char *path;
    GLogFunc write;

    pthread_mutex_t mutex; /* guards the rest; innermost */
    int64_t window_start;
    unsigned lines, left_out;
    bool unlimited;
} journal = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static int open_file(const char *path)
{
    return open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0600);
}

bool journal_check_file(const char *path, GError **error)
{
    g_auto(Fd) fd = open_file(path);
    return fd >= 0 || fail_errno(error, "--log-file %s", path);
}

/* Lines are few, so each opens the file anew, and rotating it needs no signal. */
static void write_to_file(const char *, GLogLevelFlags, const char *message, void *)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%FT%TZ");
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s rowfs[%d]: ", time, getpid());
    append_printable(line, message, strlen(message));
    g_string_append_c(line, '\n');

    g_auto(Fd) fd = open_file(journal.path);
    if (fd >= 0)
        write_all(fd, line->str, line->len);
}

static void write_to_syslog(const char *, GLogLevelFlags level, const char *message, void *)
{
    g_autoptr(GString) line = g_string_new(NULL);
    append_printable(line, message, strlen(message));
    syslog(level & G_LOG_LEVEL_MESSAGE ? LOG_NOTICE : LOG_WARNING, "%s", line->str);
}

/* If the next line may be written, `left_out` gets how many before it were not. */
static bool admit(GLogLevelFlags level, unsigned *left_out)
{
    int64_t now = g_get_monotonic_time();
    g_autoptr(Lock) held = lock(&journal.mutex);
    if (now - journal.window_start >= WINDOW) {
        journal.window_start = now;
        journal.lines = 0;
    }
    if (journal.lines >= LINES_A_WINDOW && !journal.unlimited && !(level & G_LOG_FLAG_FATAL)) {
        journal.left_out++;
        return false;
    }
    journal.lines++;
    *left_out = journal.left_out;
    journal.left_out = 0;
    return true;
}

static void on_message(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
    unsigned left_out;
    if (level & (G_LOG_LEVEL_INFO | G_LOG_LEVEL_DEBUG) || !admit(level, &left_out))
        return;
    if (left_out > 0) {
        g_autofree char *note = g_strdup_printf(
            "%u more not logged: the limit is %d messages a minute", left_out, LINES_A_WINDOW);
        journal.write(domain, G_LOG_LEVEL_WARNING, note, data);
    }
    journal.write(domain, level, message, data);
}

void journal_start(const char *path, bool detached)
{
    /* Another thread's first message waits here until it has somewhere to go. */
    g_autoptr(Lock) held = lock(&journal.mutex);
    journal.window_start = g_get_monotonic_time();
    journal.write = g_log_set_default_handler(on_message, NULL);
    if (path) {
        journal.path = g_strdup(path);
        journal.write = write_to_file;
    } else if (detached) {
        openlog(PACKAGE_NAME, LOG_PID, LOG_DAEMON);
        journal.write = write_to_syslog;
    }
}

void journal_lift_limit(void)
{
    g_autoptr(Lock) held = lock(&journal.mutex);
    journal.unlimited = true;
}
