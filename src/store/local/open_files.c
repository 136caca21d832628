/* open_files.c - keeps local files open, and checks their versions at each read. */
#include "store/local/open_files.h"

#include "base/error.h"
#include "base/io.h"
#include "base/lock.h"
#include "store/local/fingerprint.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>

#define MAX_SLOTS 2048

/* An object has one slot, by its hash. Two that share one only cost each other an open(). */
typedef struct {
    ObjectKey key;
    Fd fd;
    unsigned readers;
} Slot;

/* An object, and the file that was found in its place with another ctime. */
typedef struct {
    ObjectKey key;
    uint64_t inode;
    int64_t ctime;
} Comparison;

struct OpenFiles {
    size_t slot_count;
    pthread_mutex_t mutex; /* guards the rest; innermost */
    GHashTable *slots;     /* number -> Slot, for those that have a file */
    GHashTable *compared;  /* Comparison, as GBytes -> whether the fingerprint matched */
};

static void slot_free(Slot *slot)
{
    close(slot->fd);
    g_free(slot);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Slot, slot_free)

OpenFiles *open_files_new(void)
{
    struct rlimit limit = {};
    getrlimit(RLIMIT_NOFILE, &limit);
    OpenFiles *files = g_new(OpenFiles, 1);
    *files = (OpenFiles){
        .slot_count = CLAMP(limit.rlim_cur / 4, 1, MAX_SLOTS),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .slots = g_hash_table_new(NULL, NULL),
        .compared =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
    };
    return files;
}

static gboolean take_if_idle(void *, void *slot, void *taken)
{
    if (((const Slot *)slot)->readers > 0)
        return false;
    g_queue_push_tail(taken, slot);
    return true;
}

void open_files_close(OpenFiles *files)
{
    /* Cleanup runs in reverse, so they close after the mutex is released. */
    g_autoqueue(Slot) idle = g_queue_new();
    g_autoptr(Lock) held = lock(&files->mutex);
    g_hash_table_foreach_remove(files->slots, take_if_idle, idle);
}

void open_files_free(OpenFiles *files)
{
    open_files_close(files);
    g_hash_table_unref(files->slots);
    g_hash_table_unref(files->compared);
    g_free(files);
}

static void *slot_number(const OpenFiles *files, const Object *object)
{
    return GSIZE_TO_POINTER(object->key.low % files->slot_count);
}

static Slot *borrow(OpenFiles *files, const Object *object)
{
    g_autoptr(Lock) held = lock(&files->mutex);
    Slot *slot = g_hash_table_lookup(files->slots, slot_number(files, object));
    if (!slot || memcmp(&slot->key, &object->key, sizeof slot->key) != 0)
        return NULL;
    slot->readers++;
    return slot;
}

static void give_back(OpenFiles *files, Slot *slot)
{
    g_autoptr(Lock) held = lock(&files->mutex);
    slot->readers--;
}

/* Returns the descriptor that is left over: the slot's old one, or `fd` if that is in use. */
static int offer(OpenFiles *files, const Object *object, int fd)
{
    g_autoptr(Lock) held = lock(&files->mutex);
    Slot *slot = g_hash_table_lookup(files->slots, slot_number(files, object));
    if (!slot) {
        slot = g_memdup2(&(Slot){.fd = -1}, sizeof *slot);
        g_hash_table_insert(files->slots, slot_number(files, object), slot);
    }
    if (slot->readers > 0)
        return fd;
    int old = slot->fd;
    *slot = (Slot){object->key, fd};
    return old;
}

static bool recall(OpenFiles *files, GBytes *comparison, bool *matches)
{
    g_autoptr(Lock) held = lock(&files->mutex);
    void *value = NULL;
    bool is_known = g_hash_table_lookup_extended(files->compared, comparison, NULL, &value);
    *matches = value != NULL;
    return is_known;
}

/* A file with the object's size and mtime but another ctime was copied, moved, given other
 * permissions, or rebuilt. Only its bytes can tell, and they are looked at once. */
static bool compare(OpenFiles *files, int fd, const Object *object, const struct stat *status,
                    bool *matches)
{
    Comparison fields = {object->key, status->st_ino, timespec_to_nanos(status->st_ctim)};
    if (!object->fingerprint || fields.ctime == object->ctime)
        return true;
    g_autoptr(GBytes) comparison = g_bytes_new(&fields, sizeof fields);
    if (recall(files, comparison, matches))
        return true;
    if (!fingerprint_check(fd, object->size, object->fingerprint, matches))
        return false;
    g_autoptr(Lock) held = lock(&files->mutex);
    g_hash_table_insert(files->compared, g_steal_pointer(&comparison), GINT_TO_POINTER(*matches));
    return true;
}

/* The check comes after the read, because a write sets the times before it changes any byte. */
static bool read_checked(OpenFiles *files, int fd, const Object *object, uint64_t offset,
                         size_t length, void *out, GError **error)
{
    bool whole = read_at(fd, offset, length, out);
    int cause = errno;
    struct stat status;
    if (fstat(fd, &status) != 0)
        return fail_errno(error, "%s", object->uri);
    bool matches = (uint64_t)status.st_size == object->size &&
                   (object->etag || timespec_to_nanos(status.st_mtim) == object->mtime);
    if (matches && !compare(files, fd, object, &status, &matches))
        return fail_errno(error, "%s", object->uri);
    if (!matches)
        return fail(error, ERROR_CHANGED, "%s: changed since it was indexed", object->uri);
    errno = cause;
    return whole || fail_errno(error, "%s", object->uri);
}

bool open_files_read(OpenFiles *files, const Object *object, uint64_t offset, size_t length,
                     void *out, GError **error)
{
    Slot *kept = borrow(files, object);
    if (kept) {
        bool is_read = read_checked(files, kept->fd, object, offset, length, out, NULL);
        give_back(files, kept);
        if (is_read)
            return true;
        /* The descriptor may be stale, as on NFS, while the path is good. */
    }

    /* O_NONBLOCK: a pipe that has taken the file's place must not hang the open. */
    g_auto(Fd) fd = open(object->uri, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return fail_errno(error, "%s", object->uri);
    if (!read_checked(files, fd, object, offset, length, out, error))
        return false;
    /* A read to the end is most often a file's last, and to keep it would push out a shard. */
    if (offset + length < object->size)
        fd = offer(files, object, fd);
    return true;
}
