/* Makes directories, files and links relative to open directories. */
#include "ops/export/destination.h"

#include "base/error.h"
#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

typedef struct {
    int fd;
    char *name;
} Level;

struct Destination {
    GArray *levels; /* of Level: the open directories, outermost first */
    char *hidden_name;
    bool has_hidden; /* something of ours has that name in the innermost directory */
    int file;
};

static void level_clear(void *data)
{
    Level *level = data;
    close(level->fd);
    g_free(level->name);
}

static void push_level(Destination *destination, int fd, const char *name)
{
    Level level = {fd, g_strdup(name)};
    g_array_append_val(destination->levels, level);
}

static int innermost(const Destination *destination)
{
    return g_array_index(destination->levels, Level, destination->levels->len - 1).fd;
}

Destination *destination_open(const char *path, GError **error)
{
    int fd = g_mkdir_with_parents(path, ACCESSPERMS) == 0
                 ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)
                 : -1;
    if (fd < 0) {
        fail_errno(error, "%s", path);
        return NULL;
    }

    Destination *destination = g_new(Destination, 1);
    *destination = (Destination){
        .levels = g_array_new(false, false, sizeof(Level)),
        .hidden_name = g_strdup_printf(".rowfs-partial-%08x%08x", g_random_int(), g_random_int()),
        .file = -1,
    };
    g_array_set_clear_func(destination->levels, level_clear);
    push_level(destination, fd, path);
    return destination;
}

void destination_free(Destination *destination)
{
    if (destination->file >= 0)
        close(destination->file);
    if (destination->has_hidden)
        unlinkat(innermost(destination), destination->hidden_name, 0);
    g_array_unref(destination->levels);
    g_free(destination->hidden_name);
    g_free(destination);
}

char *destination_path(const Destination *destination, const char *name)
{
    g_autofree char **parts = g_new0(char *, destination->levels->len + 2);
    for (unsigned i = 0; i < destination->levels->len; i++)
        parts[i] = g_array_index(destination->levels, Level, i).name;
    parts[destination->levels->len] = (char *)name;
    return g_build_filenamev(parts);
}

static bool fail_at(const Destination *destination, const char *name, GError **error)
{
    int number = errno;
    g_autofree char *path = destination_path(destination, name);
    errno = number;
    return fail_errno(error, "%s", path);
}

/* The set-user-ID, set-group-ID and sticky bits are dropped, since the files get a new owner. */
static bool set_mode_and_mtime(int fd, const Entry *entry)
{
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, timespec_from_nanos(entry->mtime)};
    return fchmod(fd, entry->mode & ACCESSPERMS) == 0 && futimens(fd, times) == 0;
}

bool destination_enter(Destination *destination, const char *name, GError **error)
{
    int parent = innermost(destination);
    bool is_new = mkdirat(parent, name, S_IRWXU) == 0;
    if (!is_new && errno != EEXIST)
        return fail_at(destination, name, error);

    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 && (errno == ENOTDIR || errno == ELOOP)) {
        g_autofree char *path = destination_path(destination, name);
        return fail(error, ERROR_FAILED, "%s: a file or symbolic link is in a directory's place",
                    path);
    }
    if (fd < 0)
        return fail_at(destination, name, error);
    push_level(destination, fd, name);

    /* An earlier export may have left it read-only. If this fails, so will the next step. */
    struct stat status;
    if (!is_new && fstat(fd, &status) == 0)
        fchmod(fd, status.st_mode | S_IRWXU);
    return true;
}

bool destination_leave(Destination *destination, const Entry *entry, GError **error)
{
    if (!set_mode_and_mtime(innermost(destination), entry))
        return fail_at(destination, NULL, error);
    g_array_set_size(destination->levels, destination->levels->len - 1);
    return true;
}

static bool rename_hidden(Destination *destination, const char *name, GError **error)
{
    int directory = innermost(destination);
    if (renameat(directory, destination->hidden_name, directory, name) != 0)
        return fail_at(destination, name, error);
    destination->has_hidden = false;
    return true;
}

bool destination_put_link(Destination *destination, const char *name, const char *target,
                          const Entry *entry, GError **error)
{
    int directory = innermost(destination);
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, timespec_from_nanos(entry->mtime)};
    destination->has_hidden = symlinkat(target, directory, destination->hidden_name) == 0;
    if (!destination->has_hidden ||
        utimensat(directory, destination->hidden_name, times, AT_SYMLINK_NOFOLLOW) != 0)
        return fail_at(destination, name, error);
    return rename_hidden(destination, name, error);
}

bool destination_write(Destination *destination, const char *name, const void *bytes, size_t count,
                       GError **error)
{
    if (!destination->has_hidden) {
        destination->file = openat(innermost(destination), destination->hidden_name,
                                   O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
        destination->has_hidden = destination->file >= 0;
    }
    return (destination->has_hidden && write_all(destination->file, bytes, count)) ||
           fail_at(destination, name, error);
}

bool destination_end_file(Destination *destination, const char *name, const Entry *entry,
                          GError **error)
{
    if (!set_mode_and_mtime(destination->file, entry) || close(g_steal_fd(&destination->file)) != 0)
        return fail_at(destination, name, error);
    return rename_hidden(destination, name, error);
}
