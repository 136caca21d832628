#include "mount/fuse_access.h"

#include "base/error.h"
#include "base/io.h"
#include "mount/fusermount.h"
#include "mount/mountpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define DEVICE "/dev/fuse"
#define WITHOUT_FUSE \
    "'rowfs cat', 'rowfs export' and the Python package read the files without FUSE"

bool fuse_access_check_device(GError **error)
{
    /* fusermount too opens it with its caller's permissions. */
    g_auto(Fd) fd = open(DEVICE, O_RDWR | O_CLOEXEC);
    if (fd >= 0 && is_fuse_device(DEVICE))
        return true;
    return fail(error, ERROR_FAILED, DEVICE ": %s, so nothing can be mounted; " WITHOUT_FUSE,
                fd < 0 ? g_strerror(errno) : "is not the FUSE device");
}

bool fuse_access_is_privileged(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};
    return syscall(SYS_capget, &header, sets) == 0 &&
           sets[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN);
}

bool fuse_access_check_privilege(GError **error)
{
    g_autofree char *program = fusermount_find();
    return fuse_access_is_privileged() || program ||
           fail(error, ERROR_DENIED,
                "mounting needs root, fusermount3 or fusermount, and there is none; 'rowfs run' "
                "mounts without them, and " WITHOUT_FUSE);
}

/* A copy that a user has installed is not setuid, and a container may forbid what it needs. */
static bool fusermount_gains_privilege(void)
{
    g_autofree char *program = fusermount_find();
    struct stat status;
    return program && stat(program, &status) == 0 && status.st_uid == 0 &&
           status.st_mode & S_ISUID && prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 0 &&
           prctl(PR_CAPBSET_READ, CAP_SYS_ADMIN, 0, 0, 0) == 1;
}

static bool write_setting(const char *path, const char *text)
{
    g_auto(Fd) fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && write_all(fd, text, strlen(text));
}

bool fuse_access_gain_privilege(GError **error)
{
    if (fuse_access_is_privileged() || fusermount_gains_privilege())
        return true;

    g_autofree char *users = g_strdup_printf("%u %u 1", geteuid(), geteuid());
    g_autofree char *groups = g_strdup_printf("%u %u 1", getegid(), getegid());
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
        write_setting("/proc/self/setgroups", "deny") &&
        write_setting("/proc/self/uid_map", users) && write_setting("/proc/self/gid_map", groups))
        return true;
    /* The kernel reports a limit of zero namespaces as a full disk. */
    return fail(error, ERROR_DENIED,
                "mounting needs root, a setuid fusermount3 or fusermount, or a user namespace, "
                "which this system refuses (%s); " WITHOUT_FUSE,
                errno == ENOSPC ? "see the sysctl user.max_user_namespaces" : g_strerror(errno));
}
