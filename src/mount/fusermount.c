#include "mount/fusermount.h"

#include "base/error.h"
#include "base/io.h"

#include <fcntl.h>
#include <sys/socket.h>

static char *find_program(const char *name)
{
    char *path = g_find_program_in_path(name);
    g_autofree char *usual = g_build_filename("/usr/bin", name, NULL);
    return path ? path : g_find_program_in_path(usual);
}

char *fusermount_find(void)
{
    char *path = find_program("fusermount3");
    return path ? path : find_program("fusermount");
}

bool fusermount_is_old(void)
{
    g_autofree char *path = fusermount_find();
    return path && !g_str_has_suffix(path, "3");
}

static void keep_open(void *fd)
{
    fcntl(*(int *)fd, F_SETFD, 0);
}

/* `reply_fd` is the socket on which it sends a new mount's descriptor, or -1. */
static bool run_fusermount(const char *option, const char *point, int reply_fd, GError **error)
{
    g_autofree char *program = fusermount_find();
    if (!program)
        return fail(error, ERROR_DENIED, "%s: needs root, fusermount3 or fusermount", point);

    const char *argv[] = {program, option, "--", point, NULL};
    g_autofree char *number = g_strdup_printf("%d", reply_fd);
    g_auto(GStrv) variables = g_environ_setenv(g_get_environ(), "_FUSE_COMMFD", number, true);
    g_autofree char *message = NULL;
    int status;
    if (!g_spawn_sync(NULL, (char **)argv, variables, G_SPAWN_DEFAULT,
                      reply_fd >= 0 ? keep_open : NULL, &reply_fd, NULL, &message, &status, error))
        return false;
    return status == 0 || fail(error, ERROR_FAILED, "%s: %s", point, g_strchomp(message));
}

static int receive_descriptor(int socket_fd)
{
    char byte;
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr message = {
        .msg_iov = &(struct iovec){&byte, 1},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = sizeof control,
    };
    int fd = -1;
    if (recvmsg(socket_fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) == 1 &&
        CMSG_FIRSTHDR(&message))
        memcpy(&fd, CMSG_DATA((struct cmsghdr *)control), sizeof fd);
    return fd;
}

int fusermount_mount(const char *point, const char *options, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        fail_errno(error, "%s: cannot run fusermount", point);
        return -1;
    }
    g_auto(Fd) ours = ends[0];
    g_auto(Fd) theirs = ends[1];
    g_autofree char *option = g_strconcat("-o", options, NULL);
    if (!run_fusermount(option, point, theirs, error))
        return -1;
    int fd = receive_descriptor(ours);
    if (fd < 0)
        fail(error, ERROR_FAILED, "%s: fusermount gave no connection", point);
    return fd;
}

bool fusermount_unmount(const char *point, bool lazily, GError **error)
{
    return run_fusermount(lazily ? "-uz" : "-u", point, -1, error);
}
