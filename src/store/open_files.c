#include "store/open_files.h"

#include "base/error.h"
#include "base/io.h"
#include "base/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>

#define MAX_SLOTS 2048

/* An object has one slot, by its hash. Two that share one only cost each other an open(). */
typedef struct {
    pthread_mutex_t mutex; /* guards the rest; innermost */
    ObjectKey key;
    int fd;
    unsigned readers;
} Slot;

struct OpenFiles {
    size_t count;
    Slot slots[];
};

OpenFiles *open_files_new(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    size_t count = CLAMP(limit.rlim_cur / 4, 1, MAX_SLOTS);

    OpenFiles *files = g_malloc(sizeof *files + count * sizeof(Slot));
    files->count = count;
    for (size_t i = 0; i < count; i++)
        files->slots[i] = (Slot){.mutex = PTHREAD_MUTEX_INITIALIZER, .fd = -1};
    return files;
}

void open_files_close(OpenFiles *files)
{
    for (Slot *slot = files->slots; slot < files->slots + files->count; slot++) {
        lock(&slot->mutex);
        g_auto(Fd) idle = slot->readers == 0 ? g_steal_fd(&slot->fd) : -1;
        unlock(&slot->mutex);
    }
}

void open_files_free(OpenFiles *files)
{
    open_files_close(files);
    g_free(files);
}

static int borrow(Slot *slot, const Object *object)
{
    g_autoptr(Lock) held = lock(&slot->mutex);
    if (slot->fd < 0 || memcmp(&slot->key, &object->key, sizeof slot->key) != 0)
        return -1;
    slot->readers++;
    return slot->fd;
}

static void give_back(Slot *slot)
{
    g_autoptr(Lock) held = lock(&slot->mutex);
    slot->readers--;
}

/* Returns the descriptor that is left over: the slot's old one, or `fd` if that is in use. */
static int offer(Slot *slot, const Object *object, int fd)
{
    g_autoptr(Lock) held = lock(&slot->mutex);
    if (slot->readers > 0)
        return fd;
    int old = slot->fd;
    slot->key = object->key;
    slot->fd = fd;
    return old;
}

/* The check comes after the read, because a write sets the mtime before it changes any byte. */
static bool read_checked(int fd, const Object *object, uint64_t offset, size_t length, void *out,
                         GError **error)
{
    bool whole = read_at(fd, offset, length, out);
    int cause = errno;
    struct stat status;
    if (fstat(fd, &status) != 0)
        return fail_errno(error, "%s", object->uri);
    if ((uint64_t)status.st_size != object->size ||
        (!object->etag && timespec_to_nanos(status.st_mtim) != object->mtime))
        return fail(error, ERROR_CHANGED, "%s: changed since it was indexed", object->uri);
    errno = cause;
    return whole || fail_errno(error, "%s", object->uri);
}

bool open_files_read(OpenFiles *files, const Object *object, uint64_t offset, size_t length,
                     void *out, GError **error)
{
    Slot *slot = &files->slots[object->key.low % files->count];
    int kept = borrow(slot, object);
    if (kept >= 0) {
        bool is_read = read_checked(kept, object, offset, length, out, NULL);
        give_back(slot);
        if (is_read)
            return true;
        /* The descriptor may be stale, as on NFS, while the path is good. */
    }

    /* O_NONBLOCK: a pipe that has taken the file's place must not hang the open. */
    g_auto(Fd) fd = open(object->uri, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return fail_errno(error, "%s", object->uri);
    if (!read_checked(fd, object, offset, length, out, error))
        return false;
    fd = offer(slot, object, fd);
    return true;
}
