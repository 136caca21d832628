#include "mount/serve.h"

#include "base/error.h"
#include "base/units.h"
#include "catalog/tree.h"
#include "mount/control_server.h"
#include "mount/refresher.h"
#include "mount/watcher.h"
#include "mount/workers.h"

#include <errno.h>
#include <sys/stat.h>

typedef struct fuse_session FuseSession;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FuseSession, fuse_session_destroy)

G_GNUC_PRINTF(2, 0)
static void log_for_libfuse(enum fuse_log_level level G_GNUC_UNUSED, const char *format,
                            va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    g_message("%s", g_strchomp(text));
}

static bool add_name(void *names, const char *name, const Entry *entry G_GNUC_UNUSED)
{
    g_string_append_printf(names, "%s%s", ((GString *)names)->len ? ", " : "", name);
    return true;
}

static bool find_root(Filesystem *fs, const char *only, GError **error)
{
    fs->root = TREE_ROOT;
    if (!only)
        return true;

    Entry entry;
    g_autoptr(PooledCatalog) catalog = catalog_pool_take(fs->catalogs, error);
    if (!catalog || !tree_lookup(catalog, TREE_ROOT, only, &entry, error))
        return false;
    fs->root = entry.id;
    if (entry.id)
        return true;

    g_autoptr(GString) names = g_string_new(NULL);
    return tree_list(catalog, TREE_ROOT, 0, add_name, names, error) &&
           fail(error, ERROR_NOT_FOUND, "%s: has no table or folder %s; there are: %s",
                catalog_path(catalog), only, names->str);
}

static FuseSession *new_session(Filesystem *fs, char *const *given, GError **error)
{
    struct fuse_args arguments = FUSE_ARGS_INIT(0, NULL);
    fuse_opt_add_arg(&arguments, "rowfs");
    for (char *const *option = given; option && *option; option++) {
        fuse_opt_add_arg(&arguments, "-o");
        fuse_opt_add_arg(&arguments, *option);
    }
    /* Last, so that they win. Opening without messages is only right on a read-only mount. */
    fuse_opt_add_arg(&arguments, "-oro,default_permissions,fsname=rowfs,subtype=rowfs");

    FuseSession *session =
        fuse_session_new(&arguments, &filesystem_operations, sizeof filesystem_operations, fs);
    fuse_opt_free_args(&arguments);
    if (!session)
        fail(error, ERROR_USAGE, "-o: not all options are known; see mount.fuse3(8)");
    return session;
}

static bool attach(FuseSession *session, const char *point, GError **error)
{
    if (mkdir(point, 0777) != 0 && errno != EEXIST)
        return fail_errno(error, "mount point %s", point);
    if (fuse_set_signal_handlers(session) != 0 || fuse_session_mount(session, point) != 0)
        return fail(error, ERROR_FAILED,
                    "%s: cannot be mounted on; FUSE needs fusermount3, and access to /dev/fuse",
                    point);
    return true;
}

static bool run_session(Filesystem *fs, const ServeOptions *options, GError **error)
{
    g_autoptr(FuseSession) session = new_session(fs, options->options, error);
    if (!session || !attach(session, options->point, error))
        return false;
    options->ready();
    fs->watcher = options->at ? NULL : watcher_start(fs, session, options->only);
    Refresher *refresher = options->refresh_every
                               ? refresher_start(options->refresh_arguments, options->refresh_every)
                               : NULL;

    int status = workers_run(session);

    g_clear_pointer(&refresher, refresher_stop);

    /* Each read must be answered while the session still exists. */
    reader_stop(fs->reader);
    while (fs->reads_under_way > 0)
        g_usleep(MILLISECOND);
    g_clear_pointer(&fs->watcher, watcher_stop);
    fuse_session_unmount(session);
    fuse_remove_signal_handlers(session);
    return status >= 0 || fail(error, ERROR_FAILED, "%s: %s", options->point, g_strerror(-status));
}

bool serve(Reader *reader, const ServeOptions *options, GError **error)
{
    fuse_set_log_func(log_for_libfuse);
    g_autoptr(CatalogPool) catalogs = catalog_pool_open(options->catalog, options->at, error);
    Filesystem fs = {
        .reader = reader,
        .catalogs = catalogs,
        .borrows_hidden = options->shows_hidden,
        .uid = getuid(),
        .gid = getgid(),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
    };
    if (!catalogs || !find_root(&fs, options->only, error))
        return false;
    g_autoptr(BlobReader) blobs = fs.blobs =
        blob_reader_new(reader, catalogs, options->guessing, error);
    if (!blobs)
        return false;

    fs.control = control_server_new(&fs);
    fs.snapshots = snapshots_new();
    bool served = run_session(&fs, options, error);
    control_server_free(fs.control);
    snapshots_free(fs.snapshots);
    g_free(fs.last_error);
    return served;
}
