#include "mount/mountpoint.h"

#include "base/error.h"
#include "base/io.h"
#include "base/units.h"
#include "mount/control_client.h"
#include "mount/fusermount.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <poll.h>
#include <sys/mount.h>
#include <sys/pidfd.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#define FUSE_DEVICE makedev(10, 229)
#define DESCRIPTORS "/dev/fd/"
#define BUSY_TIMEOUT SECOND

char *real_path(const char *path)
{
    /* realpath() would ask the daemon about the mount point; O_PATH does not. */
    g_auto(Fd) fd = open(path, O_PATH | O_CLOEXEC);
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    char *real = fd >= 0 ? g_file_read_link(link, NULL) : NULL;
    if (real)
        return real;

    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *parent = g_path_get_dirname(absolute);
    if (g_str_equal(parent, absolute))
        return g_steal_pointer(&absolute);
    g_autofree char *real_parent = real_path(parent);
    g_autofree char *name = g_path_get_basename(absolute);
    return g_build_filename(real_parent, name, NULL);
}

bool path_is_within(const char *path, const char *directory)
{
    size_t length = g_str_equal(directory, "/") ? 0 : strlen(directory);
    return strncmp(path, directory, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

dev_t device_at(int directory, const char *path)
{
    struct statx status;
    return statx(directory, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status) == 0
               ? makedev(status.stx_dev_major, status.stx_dev_minor)
               : 0;
}

char *mountpoint_of(const char *path, bool *certain)
{
    FILE *table = setmntent("/proc/self/mounts", "re");
    if (!table)
        return NULL;

    /* Where several mounts are on one directory, the last in the table hides the others. */
    char *point = NULL;
    size_t deepest = 0;
    for (const struct mntent *mount; (mount = getmntent(table));) {
        if (!path_is_within(path, mount->mnt_dir) || strlen(mount->mnt_dir) < deepest)
            continue;
        deepest = strlen(mount->mnt_dir);
        g_free(point);
        *certain = g_str_equal(mount->mnt_type, "fuse.rowfs");
        point = *certain || g_str_equal(mount->mnt_type, "fuse") ? g_strdup(mount->mnt_dir) : NULL;
    }
    endmntent(table);
    return point;
}

static bool is_mountpoint(const char *path)
{
    bool certain = false;
    g_autofree char *point = mountpoint_of(path, &certain);
    return certain && g_strcmp0(point, path) == 0;
}

/* The kernel answers most calls from its caches, but always passes statfs() to the daemon. */
static bool is_dead(const char *point)
{
    struct statfs unused;
    return statfs(point, &unused) != 0 && (errno == ENOTCONN || errno == ECONNABORTED);
}

/* Runs fusermount3 only if umount2() is refused. A busy mount sets `busy`, and is no failure. */
static bool try_to_detach(const char *point, bool lazily, bool *busy, GError **error)
{
    bool detached = umount2(point, UMOUNT_NOFOLLOW | (lazily ? MNT_DETACH : 0)) == 0;
    *busy = !detached && errno == EBUSY;
    if (detached || *busy)
        return true;

    g_autoptr(GError) cause = NULL;
    if (fusermount_unmount(point, lazily, &cause))
        return true;
    *busy = g_str_has_suffix(cause->message, "busy");
    return *busy || fail(error, ERROR_FAILED, "%s", cause->message);
}

/* Retries briefly, as the daemon may still be priming files for a reader that has just ended. */
static bool detach(const char *point, bool lazily, GError **error)
{
    for (int64_t pause = MILLISECOND; pause < BUSY_TIMEOUT; pause *= 4) {
        bool busy;
        if (!try_to_detach(point, lazily, &busy, error))
            return false;
        if (!busy)
            return true;
        g_usleep(pause);
    }
    return fail(error, ERROR_FAILED,
                "%s: is busy; end the programs that use it, which 'fuser -vm' lists", point);
}

bool mountpoint_is_handed_over(const char *point)
{
    return g_str_has_prefix(point, DESCRIPTORS) &&
           g_ascii_string_to_unsigned(point + strlen(DESCRIPTORS), 10, 0, INT_MAX, NULL, NULL);
}

bool is_fuse_device(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISCHR(status.st_mode) && status.st_rdev == FUSE_DEVICE;
}

static bool check_connection(const char *point, GError **error)
{
    if (access(point, F_OK) != 0)
        return fail_errno(error, "%s", point);
    return is_fuse_device(point) ||
           fail(error, ERROR_FAILED, "%s: is not a descriptor of /dev/fuse", point);
}

bool mountpoint_clear_dead(const char *point, bool *cleared, GError **error)
{
    while (is_mountpoint(point) && is_dead(point)) {
        if (!detach(point, true, error))
            return false;
        *cleared = true;
    }
    return true;
}

bool mountpoint_prepare(const char *point, GError **error)
{
    if (mountpoint_is_handed_over(point))
        return check_connection(point, error);
    if (!mountpoint_clear_dead(point, &(bool){}, error))
        return false;
    if (is_mountpoint(point))
        return fail(error, ERROR_FAILED,
                    "%s: is busy: rowfs is already mounted there; 'rowfs unmount' ends that",
                    point);

    if (!g_file_test(point, G_FILE_TEST_EXISTS))
        return true;
    if (!g_file_test(point, G_FILE_TEST_IS_DIR))
        return fail(error, ERROR_FAILED,
                    "%s: is not a directory; the mount point comes last, after the sources", point);
    g_autoptr(GDir) directory = g_dir_open(point, 0, error);
    if (!directory)
        return false;
    return !g_dir_read_name(directory) ||
           fail(error, ERROR_FAILED, "%s: is not empty, and a mount would hide its files", point);
}

/* A descriptor that becomes readable when the daemon has gone, or -1. */
static int watch_daemon(const char *point)
{
    g_autoptr(Control) control = control_open(point, NULL);
    return control && control_pid(control) ? pidfd_open(control_pid(control), 0) : -1;
}

bool mountpoint_unmount(const char *path, GError **error)
{
    g_autofree char *point = real_path(path);
    if (!is_mountpoint(point))
        return fail(error, ERROR_NOT_FOUND, "%s: is not a rowfs mount point", path);

    g_auto(Fd) daemon = watch_daemon(point);
    if (!detach(point, is_dead(point), error))
        return false;

    /* Without the deadline this would hang while another mount namespace keeps the mount alive. */
    const int deadline_seconds = 60;
    if (daemon >= 0 && poll(&(struct pollfd){daemon, POLLIN}, 1, deadline_seconds * 1000) == 0)
        return fail(
            error, ERROR_UNAVAILABLE,
            "%s: is unmounted, but its daemon goes on; a container may still have the mount", path);
    return true;
}
