/* shim.c - preloaded into rowfs by tests/support/disks.py. Before each call that changes a file or
 * sends to a server, it tells the test "KIND\0PATH" on the socket $SHIM_SOCKET, and does as that
 * answers. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

/* Any other answer is the errno to fail with. */
enum {
    GO_ON = 0,
    WRITE_HALF = 255
};

static int ask(const char *kind, const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", getenv("SHIM_SOCKET"));
    char question[2 * PATH_MAX];
    int length = snprintf(question, sizeof question, "%s%c%s", kind, 0, path);

    unsigned char answer;
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, sizeof address)) != 0 ||
        sendto(fd, question, length, 0, NULL, 0) != length ||
        TEMP_FAILURE_RETRY(read(fd, &answer, 1)) != 1)
        abort();
    close(fd);
    return answer;
}

/* About `name` in the directory `fd`, or about `fd` itself if the name is empty. */
static int ask_about(const char *kind, int fd, const char *name)
{
    char link[32] = "/proc/self/cwd";
    if (fd != AT_FDCWD)
        snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    char base[PATH_MAX] = "";
    if (*name != '/' && readlink(link, base, sizeof base - 1) < 0)
        return GO_ON;

    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s%s%s", base, *base && *name ? "/" : "", name);
    const char *root = getenv("SHIM_ROOT");
    return root && strncmp(path, root, strlen(root)) == 0 ? ask(kind, path) : GO_ON;
}

static bool allows(int answer)
{
    if (answer != GO_ON)
        errno = answer;
    return answer == GO_ON;
}

static bool allows_write(int fd, size_t *count)
{
    int answer = ask_about("write", fd, "");
    if (answer == WRITE_HALF)
        *count -= *count / 2;
    return answer == WRITE_HALF || allows(answer);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved

ssize_t write(int fd, const void *bytes, size_t count)
{
    return allows_write(fd, &count) ? syscall(SYS_write, fd, bytes, count) : -1;
}

ssize_t pwrite(int fd, const void *bytes, size_t count, off_t offset)
{
    return allows_write(fd, &count) ? syscall(SYS_pwrite64, fd, bytes, count, offset) : -1;
}

ssize_t pwrite64(int fd, const void *bytes, size_t count, off64_t offset)
{
    return pwrite(fd, bytes, count, offset);
}

ssize_t writev(int fd, const struct iovec *parts, int count)
{
    size_t kept = count;
    return allows_write(fd, &kept) ? syscall(SYS_writev, fd, parts, kept) : -1;
}

int posix_fallocate(int fd, off_t offset, off_t length)
{
    bool done =
        allows(ask_about("allocate", fd, "")) && syscall(SYS_fallocate, fd, 0, offset, length) == 0;
    return done ? 0 : errno;
}

int ftruncate(int fd, off_t length)
{
    return allows(ask_about("truncate", fd, "")) ? (int)syscall(SYS_ftruncate, fd, length) : -1;
}

int ftruncate64(int fd, off64_t length)
{
    return ftruncate(fd, length);
}

/* The test keeps track of what is durable, so the real disk is spared. */
int fsync(int fd)
{
    return allows(ask_about("sync", fd, "")) ? 0 : -1;
}

int fdatasync(int fd)
{
    return fsync(fd);
}

int rename(const char *from, const char *to)
{
    return allows(ask_about("rename", AT_FDCWD, to)) ? renameat(AT_FDCWD, from, AT_FDCWD, to) : -1;
}

int mkdir(const char *path, mode_t mode)
{
    bool exists = access(path, F_OK) == 0;
    return exists || allows(ask_about("mkdir", AT_FDCWD, path)) ? mkdirat(AT_FDCWD, path, mode)
                                                                : -1;
}

int unlinkat(int directory, const char *name, int flags)
{
    return allows(ask_about("unlink", directory, name))
               ? (int)syscall(SYS_unlinkat, directory, name, flags)
               : -1;
}

int unlink(const char *path)
{
    return unlinkat(AT_FDCWD, path, 0);
}

ssize_t send(int fd, const void *bytes, size_t count, int flags)
{
    return allows(ask("send", "")) ? sendto(fd, bytes, count, flags, NULL, 0) : -1;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
