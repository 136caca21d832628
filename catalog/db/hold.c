/* Tells other processes which commits are in use, by locks on the catalog's directory. */
#include "catalog/db/hold.h"

#include "base/io.h"
#include "base/shared.h"

#include <fcntl.h>

/* Two names with one hash only make gc keep more. */
#define COMMIT_BITS 40
#define NAME_HASHES ((guint)1 << 22)

/* The last number, which no commit reaches. */
#define CHECKPOINT (((off_t)1 << COMMIT_BITS) - 1)

struct Hold {
    int fd;
};

static int open_directory(const char *path)
{
    g_autofree char *directory = g_path_get_dirname(path);
    return open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static off_t first_byte(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    return (off_t)(g_str_hash(name) % NAME_HASHES) << COMMIT_BITS;
}

Hold *hold_new(const char *path, int64_t commit)
{
    Hold *hold = shared_new(sizeof *hold);
    hold->fd = open_directory(path);
    off_t byte = first_byte(path) + (commit & (((off_t)1 << COMMIT_BITS) - 1));
    fcntl(hold->fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK, .l_start = byte, .l_len = 1});
    return hold;
}

Hold *hold_ref(Hold *hold)
{
    return shared_ref(hold);
}

static void release(void *data)
{
    const Hold *hold = data;
    if (hold->fd >= 0)
        close(hold->fd);
}

void hold_unref(Hold *hold)
{
    shared_unref(hold, release);
}

Hold *hold_checkpoint(const char *path)
{
    return hold_new(path, CHECKPOINT);
}

bool hold_has_checkpoint(const char *path)
{
    g_auto(Fd) fd = open_directory(path);
    struct flock found = {.l_type = F_WRLCK, .l_start = first_byte(path) + CHECKPOINT, .l_len = 1};
    return fcntl(fd, F_OFD_GETLK, &found) == 0 && found.l_type != F_UNLCK;
}

int64_t hold_oldest(const char *path, int64_t limit)
{
    /* The kernel names any one lock in a range, so the range shrinks until it has none. */
    g_auto(Fd) fd = open_directory(path);
    off_t first = first_byte(path);
    while (limit > 0) {
        struct flock found = {.l_type = F_WRLCK, .l_start = first, .l_len = limit};
        if (fcntl(fd, F_OFD_GETLK, &found) != 0 || found.l_type == F_UNLCK)
            break;
        limit = MAX(found.l_start - first, 0);
    }
    return limit;
}
