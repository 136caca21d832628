#include "mount/serve.h"

#include "base/error.h"
#include "base/units.h"
#include "catalog/tree/tree.h"
#include "mount/control_server.h"
#include "mount/fuse_access.h"
#include "mount/fusermount.h"
#include "mount/mountpoint.h"
#include "mount/primer.h"
#include "mount/read_only.h"
#include "mount/refresher.h"
#include "mount/watcher.h"
#include "mount/workers.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

typedef struct fuse_session FuseSession;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FuseSession, fuse_session_destroy)

/* libfuse logs some lines in pieces, which are joined here. */
G_GNUC_PRINTF(2, 0)
static void log_for_libfuse(enum fuse_log_level, const char *format, va_list arguments)
{
    static thread_local char line[1024];
    size_t used = strlen(line);
    g_vsnprintf(line + used, sizeof line - used, format, arguments);
    if (g_str_has_suffix(line, "\n") || strlen(line) == sizeof line - 1) {
        g_message("%s", g_strchomp(line));
        line[0] = '\0';
    }
}

static bool add_name(void *names, const char *name, const Entry *)
{
    g_string_append_printf(names, "%s%s", ((GString *)names)->len ? ", " : "", name);
    return true;
}

static BlobReader *open_blobs(const Filesystem *fs, Guessing guessing, GError **error)
{
    g_autoptr(PooledCatalog) catalog = catalog_pool_take(fs->catalogs, error);
    return catalog ? blob_reader_new(fs->reader, fs->catalogs, catalog, guessing, error) : NULL;
}

static bool find_root(Filesystem *fs, const ServeOptions *options, GError **error)
{
    const char *only = options->only;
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
                options->source, only, names->str);
}

static FuseSession *new_session(Filesystem *fs, const ServeOptions *options, GError **error)
{
    g_auto(FuseArguments) arguments = FUSE_ARGS_INIT(0, NULL);
    if (!mount_options_parse(options->options, options->source, &fs->permissions, &arguments,
                             error))
        return NULL;

    struct fuse_lowlevel_ops operations = filesystem_operations;
    refuse_changes(&operations);
    FuseSession *session = fuse_session_new(&arguments, &operations, sizeof operations, fs);
    if (!session)
        fail(error, ERROR_USAGE, "-o: not all options are known; see rowfs-mount(1)");
    return session;
}

/* libfuse cannot run the fusermount of FUSE 2, but takes a connection that it has made. */
static bool uses_old_fusermount(const Filesystem *fs)
{
    return !fs->handed_over && !fuse_access_is_privileged() && fusermount_is_old();
}

static bool attach(const Filesystem *fs, FuseSession *session, const ServeOptions *options,
                   GError **error)
{
    const char *point = options->point;
    if (mkdir(point, 0777) != 0 && errno != EEXIST)
        return fail_errno(error, "mount point %s", point);

    g_autofree char *connection = NULL;
    if (uses_old_fusermount(fs)) {
        g_autofree char *list = mount_options_for_fusermount(options->options, options->source);
        int fd = fusermount_mount(point, list, error);
        if (fd < 0)
            return false;
        connection = g_strdup_printf("/dev/fd/%d", fd);
    }
    return fuse_session_mount(session, connection ? connection : point) == 0 ||
           fail(error, ERROR_FAILED, "%s: cannot be mounted on", point);
}

/* Blocks the signals that end a mount, so that they stay pending until sigwait(); the other threads
 * block all signals. A signal that the caller ignores, as nohup does, stays ignored. */
static sigset_t block_ending_signals(bool supervised)
{
    sigset_t signals;
    sigfillset(&signals);
    if (supervised)
        pthread_sigmask(SIG_BLOCK, &signals, NULL);
    sigemptyset(&signals);
    sigaddset(&signals, SERVE_END_SIGNAL);
    if (supervised)
        return signals;

    sigaddset(&signals, SIGTERM);
    struct sigaction action;
    for (const int *number = (const int[]){SIGINT, SIGHUP, 0}; *number; number++)
        if (sigaction(*number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&signals, *number);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return signals;
}

static void send_ending_signal(void)
{
    kill(getpid(), SERVE_END_SIGNAL);
}

/* Serves requests until one of `signals` arrives. Returns the status of workers_stop(). */
static int serve_until(const sigset_t *signals, Filesystem *fs, FuseSession *session,
                       const ServeOptions *options)
{
    if (!options->at) {
        ListedVersion version = {catalog_pool_commit(fs->catalogs), fs->root};
        fs->directories = open_directories_new(session, version);
        fs->watcher = watcher_start(fs, session, options->only);
        fs->refresher = refresher_new(fs, options->refresh_arguments, options->refresh_every);
    }
    fs->pending = pending_start();
    Workers *workers = workers_start(session, send_ending_signal);
    options->ready(options->ready_data);

    sigwait(signals, &(int){});

    if (fs->watcher) {
        refresher_stop(fs->refresher);
        watcher_stop(fs->watcher);
    }
    int status = workers_stop(workers);
    g_clear_pointer(&fs->watcher, watcher_free);
    g_clear_pointer(&fs->directories, open_directories_free);

    /* Each read must be answered while the session still exists. */
    reader_stop(fs->reader);
    while (fs->reads_under_way > 0)
        g_usleep(MILLISECOND);
    pending_stop(fs->pending);
    g_clear_pointer(&fs->refresher, refresher_free);
    return status;
}

static bool run_session(Filesystem *fs, const ServeOptions *options, GError **error)
{
    const char *point = options->point;
    sigset_t signals = block_ending_signals(options->supervised);
    g_autoptr(FuseSession) session = new_session(fs, options, error);
    if (!session || !attach(fs, session, options, error))
        return false;
    dev_t device = device_at(AT_FDCWD, point);
    primer_set_device(fs->primer, fs->handed_over ? 0 : device);

    int status = serve_until(&signals, fs, session, options);

    /* libfuse unmounts by path, where another filesystem may be mounted after a lazy unmount. */
    bool kernel_has_ended = fuse_session_exited(session);
    bool still_mounted = device_at(AT_FDCWD, point) == device;
    if (still_mounted && uses_old_fusermount(fs))
        fusermount_unmount(point, true, NULL);
    else if (kernel_has_ended || still_mounted)
        fuse_session_unmount(session);
    return status >= 0 || fail(error, ERROR_FAILED, "%s: %s", point, g_strerror(-status));
}

bool serve(Reader *reader, const ServeOptions *options, GError **error)
{
    fuse_set_log_func(log_for_libfuse);
    g_autoptr(CatalogPool) catalogs = catalog_pool_open(options->catalog, options->at, error);
    Filesystem fs = {
        .reader = reader,
        .catalogs = catalogs,
        .shows_hidden = options->shows_hidden,
        .handed_over = mountpoint_is_handed_over(options->point),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
    };
    if (!catalogs || !find_root(&fs, options, error))
        return false;
    g_autoptr(Primer) primer = fs.primer = primer_new(&fs, options->point);
    Guessing guessing = options->guessing;
    guessing.prime = (Prime){primer_add, primer};
    g_autoptr(BlobReader) blobs = fs.blobs = open_blobs(&fs, guessing, error);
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
