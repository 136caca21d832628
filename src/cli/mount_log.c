#include "cli/mount_log.h"

#include "base/error.h"
#include "base/io.h"
#include "base/lock.h"
#include "base/units.h"
#include "cli/cell.h"

#include <fcntl.h>
#include <syslog.h>

#define WINDOW (60 * SECOND)
#define LINES_PER_WINDOW 20

static struct {
    char *path;
    GLogFunc write;

    pthread_mutex_t mutex; /* guards the rest; innermost */
    int64_t window_start;
    unsigned lines, left_out;
    bool unlimited;
} mount_log = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static int open_file(const char *path)
{
    return open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0600);
}

bool mount_log_check_file(const char *path, GError **error)
{
    g_auto(Fd) fd = open_file(path);
    return fd >= 0 || fail_errno(error, "--log-file %s", path);
}

/* The file is opened anew for each line, so it can be rotated without signalling the daemon. */
static void write_to_file(const char *, GLogLevelFlags, const char *message, void *)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%FT%TZ");
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s rowfs[%d]: ", time, getpid());
    append_printable(line, message, strlen(message));
    g_string_append_c(line, '\n');

    g_auto(Fd) fd = open_file(mount_log.path);
    if (fd >= 0)
        write_all(fd, line->str, line->len);
}

static void write_to_syslog(const char *, GLogLevelFlags level, const char *message, void *)
{
    g_autoptr(GString) line = g_string_new(NULL);
    append_printable(line, message, strlen(message));
    syslog(level & G_LOG_LEVEL_MESSAGE ? LOG_NOTICE : LOG_WARNING, "%s", line->str);
}

/* Applies the rate limit. For a line that passes, `left_out` gets how many were dropped before. */
static bool admit(GLogLevelFlags level, unsigned *left_out)
{
    int64_t now = g_get_monotonic_time();
    g_autoptr(Lock) held = lock(&mount_log.mutex);
    if (now - mount_log.window_start >= WINDOW) {
        mount_log.window_start = now;
        mount_log.lines = 0;
    }
    if (mount_log.lines >= LINES_PER_WINDOW && !mount_log.unlimited &&
        !(level & G_LOG_FLAG_FATAL)) {
        mount_log.left_out++;
        return false;
    }
    mount_log.lines++;
    *left_out = mount_log.left_out;
    mount_log.left_out = 0;
    return true;
}

static void on_message(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
    unsigned left_out;
    if (level & (G_LOG_LEVEL_INFO | G_LOG_LEVEL_DEBUG) || !admit(level, &left_out))
        return;
    if (left_out > 0) {
        g_autofree char *note = g_strdup_printf(
            "%u more not logged: the limit is %d messages a minute", left_out, LINES_PER_WINDOW);
        mount_log.write(domain, G_LOG_LEVEL_WARNING, note, data);
    }
    mount_log.write(domain, level, message, data);
}

void mount_log_start(const char *path, bool detached)
{
    /* The lock makes other threads' messages wait until the destination has been set. */
    g_autoptr(Lock) held = lock(&mount_log.mutex);
    mount_log.window_start = g_get_monotonic_time();
    mount_log.write = g_log_set_default_handler(on_message, NULL);
    if (path) {
        mount_log.path = g_strdup(path);
        mount_log.write = write_to_file;
    } else if (detached) {
        openlog(PACKAGE_NAME, LOG_PID, LOG_DAEMON);
        mount_log.write = write_to_syslog;
    }
}

void mount_log_lift_limit(void)
{
    g_autoptr(Lock) held = lock(&mount_log.mutex);
    mount_log.unlimited = true;
}
