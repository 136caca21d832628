/* local.c - walks local directories, and finds the versions of their files. */
#include "store/local/local.h"

#include "base/error.h"
#include "base/io.h"
#include "base/pool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

/* Directories that link to each other have a number of paths that grows exponentially. */
#define MAX_VISITS 100

/* IssuerCall for each file's size and time is most of a walk's cost, above all on a network
 * filesystem, so threads share it. Fewer files than this are not worth one. */
#define FILES_PER_THREAD 512
#define MAX_THREADS 8

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

typedef struct {
    GString *path; /* of the entry at hand */
    size_t root;   /* where its name below the walk's directory starts */
    const Glob *glob;
    GPtrArray *ancestors; /* the real paths of the directories that are open */
    GHashTable *visits;   /* how often a link led to each real path */
    GPtrArray *paths;     /* of the files that match */
} Walk;

/* A run of a walk's paths, for one thread. */
typedef struct {
    char **paths;
    size_t count;
    GPtrArray *objects;
    GError *error;
} StatJob;

static Object *object_of(const char *path, const struct stat *status)
{
    return object_new(&(Object){
        .uri = path,
        .size = status->st_size,
        .mtime = timespec_to_nanos(status->st_mtim),
        .ctime = timespec_to_nanos(status->st_ctim),
        .permissions = status->st_mode & ACCESSPERMS,
    });
}

size_t local_directory_length(const char *path)
{
    g_autofree char *start = g_strdup(path);
    while (*start && !g_file_test(start, G_FILE_TEST_IS_DIR))
        *strrchr(start, '/') = '\0';
    return strlen(start);
}

char *local_real_name(const char *path)
{
    size_t length = local_directory_length(path);
    g_autofree char *directory = g_strndup(path, length);
    g_autofree char *real = realpath(directory, NULL);
    return real ? g_build_filename(real, path + length, NULL) : g_strdup(path);
}

Object *local_stat(const char *path, GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        fail_errno(error, "%s", path);
        return NULL;
    }
    if (!S_ISREG(status.st_mode)) {
        fail(error, ERROR_INVALID, "%s: %s", path,
             S_ISDIR(status.st_mode) ? "is a directory"
                                     : "not a regular file, so it cannot be read in place");
        return NULL;
    }
    return object_of(path, &status);
}

/* Why a name that was just listed may lead to no file: it has gone, or is a broken link. */
static bool is_nothing(int cause)
{
    return cause == ENOENT || cause == ENOTDIR || cause == ELOOP;
}

static bool leads_back(const Walk *walk, const char *target)
{
    for (unsigned i = 0; i < walk->ancestors->len; i++)
        if (g_str_has_prefix(walk->ancestors->pdata[i], target))
            return true;
    return false;
}

static bool walk_directory(Walk *walk, bool by_link, GError **error);

static bool visit(Walk *walk, DIR *directory, const struct dirent *entry, GError **error)
{
    const char *name = walk->path->str + walk->root;
    bool may_match = !walk->glob || glob_matches(walk->glob, name);
    bool may_enter = entry->d_type != DT_REG && (!walk->glob || glob_enters(walk->glob, name));
    if (!may_match && !may_enter)
        return true;

    struct stat status = {.st_mode = DTTOIF(entry->d_type)};
    bool has_type = entry->d_type == DT_REG || entry->d_type == DT_DIR;
    if (!has_type && fstatat(dirfd(directory), entry->d_name, &status, 0) != 0)
        return is_nothing(errno) || fail_errno(error, "%s", walk->path->str);
    if (S_ISREG(status.st_mode) && may_match)
        g_ptr_array_add(walk->paths, g_strdup(walk->path->str));
    if (!S_ISDIR(status.st_mode) || !may_enter)
        return true;
    g_string_append_c(walk->path, '/');
    return walk_directory(walk, entry->d_type != DT_DIR, error);
}

static bool visit_entries(Walk *walk, GError **error)
{
    g_autoptr(DIR) directory = opendir(walk->path->str);
    if (!directory)
        return fail_errno(error, "%s", walk->path->str);
    size_t length = walk->path->len;
    for (;;) {
        g_string_truncate(walk->path, length);
        errno = 0;
        const struct dirent *entry = readdir(directory);
        if (!entry)
            return errno == 0 || fail_errno(error, "%s", walk->path->str);
        if (g_str_equal(entry->d_name, ".") || g_str_equal(entry->d_name, ".."))
            continue;
        g_string_append(walk->path, entry->d_name);
        if (!visit(walk, directory, entry, error))
            return false;
    }
}

static bool walk_directory(Walk *walk, bool by_link, GError **error)
{
    g_autofree char *bare = realpath(walk->path->str, NULL);
    if (!bare)
        return (walk->ancestors->len > 0 && errno == ENOENT) ||
               fail_errno(error, "%s", walk->path->str);
    g_autofree char *real = g_build_filename(bare, "/", NULL);
    if (leads_back(walk, real))
        return true;
    if (by_link) {
        size_t visits = GPOINTER_TO_SIZE(g_hash_table_lookup(walk->visits, real)) + 1;
        if (visits > MAX_VISITS)
            return fail(error, ERROR_UNSUPPORTED, "%s: links lead here by more than %d paths", bare,
                        MAX_VISITS);
        g_hash_table_insert(walk->visits, g_strdup(real), GSIZE_TO_POINTER(visits));
    }
    g_ptr_array_add(walk->ancestors, real);
    bool walked = visit_entries(walk, error);
    g_ptr_array_remove_index(walk->ancestors, walk->ancestors->len - 1);
    return walked;
}

/* Neighbours are asked for through their directory, which spares the kernel the way to it. */
static void run_stat_job(void *data)
{
    StatJob *job = data;
    g_autofree char *directory = NULL;
    g_auto(Fd) fd = -1;
    for (size_t i = 0; i < job->count && !job->error; i++) {
        const char *path = job->paths[i];
        size_t length = strrchr(path, '/') + 1 - path;
        if (fd < 0 || strncmp(directory, path, length) != 0 || directory[length]) {
            if (fd >= 0)
                close(fd);
            g_free(directory);
            directory = g_strndup(path, length);
            fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
        }
        struct stat status;
        bool is_there = fd >= 0 && fstatat(fd, path + length, &status, 0) == 0;
        if (is_there && S_ISREG(status.st_mode))
            g_ptr_array_add(job->objects, object_of(path, &status));
        else if (!is_there && !is_nothing(errno))
            fail_errno(&job->error, "%s", path);
    }
}

static bool stat_paths(const GPtrArray *paths, GPtrArray *objects, GError **error)
{
    StatJob jobs[MAX_THREADS];
    size_t count = CLAMP(paths->len / FILES_PER_THREAD, 1, MAX_THREADS);
    Pool *pool = pool_new("stat", MAX_THREADS);
    for (size_t i = 0; i < count; i++) {
        size_t start = paths->len * i / count, end = paths->len * (i + 1) / count;
        jobs[i] = (StatJob){(char **)paths->pdata + start, end - start, object_array_new()};
        if (i > 0)
            pool_push(pool, run_stat_job, &jobs[i]);
    }
    run_stat_job(&jobs[0]);
    pool_free(pool);

    bool is_whole = true;
    for (size_t i = 0; i < count; i++) {
        g_ptr_array_extend_and_steal(objects, jobs[i].objects);
        if (jobs[i].error) {
            g_propagate_error(is_whole ? error : NULL, jobs[i].error);
            is_whole = false;
        }
    }
    return is_whole;
}

bool local_list(const char *directory, const Glob *glob, GPtrArray *objects, GError **error)
{
    g_autoptr(GString) path = g_string_new(directory);
    g_autoptr(GPtrArray) ancestors = g_ptr_array_new();
    g_autoptr(GHashTable) visits = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_full(FILES_PER_THREAD, g_free);
    return walk_directory(&(Walk){path, path->len, glob, ancestors, visits, paths}, false, error) &&
           stat_paths(paths, objects, error);
}
