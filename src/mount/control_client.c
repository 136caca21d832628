#include "mount/control_client.h"

#include "base/error.h"
#include "base/io.h"
#include "mount/mountpoint.h"

#include <errno.h>
#include <fcntl.h>

struct Control {
    char *mountpoint;
    bool is_rowfs; /* false for a FUSE mount that has not yet answered as rowfs */
    int fd;
    dev_t device;
    char *catalog;
    FileIdentity catalog_file;
    pid_t pid;
    uint64_t root, entry;
};

static bool is_same_here(const char *path, FileIdentity theirs)
{
    FileIdentity ours = file_identity(path);
    return ours.device == theirs.device && ours.inode == theirs.inode;
}

static bool fail_to_reach(const Control *control, GError **error)
{
    const char *point = control->mountpoint;
    if (!control->is_rowfs && errno != EPERM)
        return fail(error, ERROR_NOT_FOUND, "%s: is not a rowfs mount", point);
    if (errno == ENOTCONN || errno == ECONNABORTED)
        return fail(error, ERROR_UNAVAILABLE,
                    "%s: its daemon has died; 'rowfs unmount' or a new mount clears it", point);
    if (errno == ENOTTY)
        return fail(error, ERROR_UNSUPPORTED, "%s: was mounted by another version of rowfs", point);
    return fail_errno(error, "%s", point);
}

static bool send_message(Control *control, ControlMessage *message, GError **error)
{
    if (ioctl(control->fd, CONTROL_IOCTL, message) != 0)
        return fail_to_reach(control, error);
    return !message->failed ||
           fail(error, message->failure.code, "%.*s", CONTROL_TEXT_SIZE, message->failure.message);
}

static bool connect_to_mount(Control *control, GError **error)
{
    struct stat root;
    control->fd = open(control->mountpoint, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (control->fd < 0 || fstat(control->fd, &root) != 0)
        return fail_to_reach(control, error);
    control->device = root.st_dev;

    ControlMessage message = {CONTROL_DESCRIBE};
    if (!send_message(control, &message, error))
        return false;
    control->is_rowfs = true;
    control->catalog = g_strndup(message.description.catalog, PATH_MAX);
    control->catalog_file = message.description.catalog_file;
    if (is_same_here(PID_NAMESPACE, message.description.pid_namespace))
        control->pid = message.description.pid;
    control->root = message.description.entry;
    return true;
}

Control *control_open(const char *path, GError **error)
{
    g_autofree char *real = real_path(path);
    g_autoptr(Control) control = g_new(Control, 1);
    *control = (Control){.fd = -1};
    control->mountpoint = mountpoint_of(real, &control->is_rowfs);
    if (!control->mountpoint) {
        fail(error, ERROR_NOT_FOUND, "%s: is not in a rowfs mount", path);
        return NULL;
    }
    if (!connect_to_mount(control, error))
        return NULL;
    control->entry = control_find(control, real);
    if (!control->entry) {
        fail(error, ERROR_INVALID, "%s: no such file in the mount", path);
        return NULL;
    }
    return g_steal_pointer(&control);
}

void control_close(Control *control)
{
    if (control->fd >= 0)
        close(control->fd);
    g_free(control->mountpoint);
    g_free(control->catalog);
    g_free(control);
}

const char *control_mountpoint(const Control *control)
{
    return control->mountpoint;
}

const char *control_catalog(const Control *control, GError **error)
{
    if (is_same_here(control->catalog, control->catalog_file))
        return control->catalog;
    fail(error, ERROR_UNAVAILABLE,
         "%s: its catalog, %s, is out of reach here; run this where it was mounted",
         control->mountpoint, control->catalog);
    return NULL;
}

pid_t control_pid(const Control *control)
{
    return control->pid;
}

uint64_t control_root(const Control *control)
{
    return control->root;
}

uint64_t control_entry(const Control *control)
{
    return control->entry;
}

uint64_t control_find(const Control *control, const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_dev == control->device ? status.st_ino : 0;
}

bool control_stats(Control *control, MountStats *stats, GError **error)
{
    ControlMessage message = {CONTROL_STATS};
    if (!send_message(control, &message, error))
        return false;
    *stats = message.stats;
    return true;
}

static bool send_plan_message(Control *control, ControlMessage *message, const char *name,
                              GError **error)
{
    if (g_strlcpy(message->plan.name, name, CONTROL_NAME_SIZE) >= CONTROL_NAME_SIZE)
        return fail(error, ERROR_USAGE, "plan %s: the name is over %d bytes long", name,
                    CONTROL_NAME_SIZE - 1);
    return send_message(control, message, error);
}

bool control_plan_begin(Control *control, const char *name, GError **error)
{
    return send_plan_message(control, &(ControlMessage){CONTROL_PLAN_BEGIN}, name, error);
}

bool control_plan_append(Control *control, const char *name, const char *lines, size_t size,
                         GError **error)
{
    g_assert(size <= CONTROL_TEXT_SIZE);
    ControlMessage message = {CONTROL_PLAN_APPEND, .plan.size = size};
    memcpy(message.plan.lines, lines, size);
    return send_plan_message(control, &message, name, error);
}

bool control_warm(Control *control, const uint64_t *entries, size_t count, Progress *progress,
                  GError **error)
{
    g_assert(count <= CONTROL_MAX_ENTRIES);
    ControlMessage message = {CONTROL_WARM_START, .warm.count = count};
    memcpy(message.warm.entries, entries, count * sizeof *entries);

    uint64_t before = progress->bytes_total;
    for (; send_message(control, &message, error); message.operation = CONTROL_WARM_WAIT) {
        progress->bytes_total = before + message.warm.bytes_total;
        progress->bytes_done = before + message.warm.bytes_done;
        if (message.warm.ended)
            return true;
    }
    return false;
}
