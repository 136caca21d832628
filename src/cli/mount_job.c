#include "cli/mount_job.h"

#include "base/environment.h"
#include "base/uri_root.h"
#include "cli/daemon.h"
#include "cli/indexing.h"
#include "cli/mount_log.h"
#include "cli/open_catalog.h"
#include "cli/progress_bar.h"
#include "mount/fuse_access.h"
#include "mount/mountpoint.h"
#include "ops/index/mount_index.h"
#include "ops/publish/subscribe.h"
#include "store/uri/uri.h"

struct MountJob {
    /* The options. */
    char *only, *refresh, *log_file;
    GStrv fuse_options;
    int lookahead;
    gboolean fill;
    char *const *at;
    const SourceOptions *source_options;
    const ReaderOptions *reader_options;

    /* Set by mount_job_check(). */
    GStrv sources;
    char *point;
    int64_t refresh_every;

    /* Set by mount_job_open(). */
    Reader *reader;
    char *catalog;
    char *fetched_commit; /* of a published catalog */
    bool indexed;         /* the sources are not a catalog */

    MountMode mode;
};

MountJob *mount_job_new(Cli *cli)
{
    MountJob *job = g_new(MountJob, 1);
    *job = (MountJob){.lookahead = (int)GUESSING_DEFAULT.lookahead, .fill = true};
    const GOptionEntry entries[] = {
        {"only", 0, 0, G_OPTION_ARG_STRING, &job->only,
         "Show just this table or folder of a catalog", "NAME"},
        {"refresh", 0, 0, G_OPTION_ARG_STRING, &job->refresh,
         "Follow the sources, looking this often, as in 10m", "DURATION"},
        {"lookahead", 0, 0, G_OPTION_ARG_INT, &job->lookahead,
         "Rows fetched ahead of a reader at first (default: 50; 0: none)", "ROWS"},
        {"no-fill", 0, G_OPTION_FLAG_REVERSE, G_OPTION_ARG_NONE, &job->fill,
         "Never fetch a whole table because it is read in shuffled order", NULL},
        {"log-file", 0, 0, G_OPTION_ARG_STRING, &job->log_file, "Once mounted, log to this file",
         "FILE"},
        {"options", 'o', 0, G_OPTION_ARG_STRING_ARRAY, &job->fuse_options,
         "Mount options: allow_other, uid=N, gid=N, umask=022", "OPTIONS"},
        {0},
    };
    cli_add_options(cli, entries);
    job->at = cli_at_option(cli);
    job->source_options = cli_source_options(cli);
    job->reader_options = cli_reader_options(cli);
    return job;
}

void mount_job_free(MountJob *job)
{
    g_clear_pointer(&job->reader, reader_free);
    g_free(job->only);
    g_free(job->refresh);
    g_free(job->log_file);
    g_strfreev(job->fuse_options);
    g_strfreev(job->sources);
    g_free(job->point);
    g_free(job->catalog);
    g_free(job->fetched_commit);
    g_free(job);
}

/* The daemon would wait on its own mount. */
static bool check_outside(const char *point, const char *path, GError **error)
{
    g_autofree char *real = real_path(path);
    return !path_is_within(real, point) ||
           fail(error, ERROR_FAILED,
                "%s: a mount point cannot be at or above %s, which it uses; choose another", point,
                path);
}

/* Other objects that the catalog names cannot lie there, since the mount point must be empty. */
static bool check_point(const char *point, char *const *sources, const char *cache, GError **error)
{
    for (char *const *source = sources; *source; source++)
        if (!g_uri_peek_scheme(*source) && !check_outside(point, *source, error))
            return false;
    g_autofree char *parent = g_path_get_dirname(point);
    if (!g_file_test(parent, G_FILE_TEST_IS_DIR))
        return fail(error, ERROR_NOT_FOUND, "%s: no such directory; make it, to mount in it",
                    parent);
    return check_outside(point, cache, error) && mountpoint_prepare(point, error);
}

static bool settle_log_file(MountJob *job, GError **error)
{
    if (!job->log_file)
        return true;
    g_autofree char *given = job->log_file;
    job->log_file = g_canonicalize_filename(given, NULL);
    return check_outside(job->point, given, error) && mount_log_check_file(given, error);
}

bool mount_job_check(MountJob *job, char *const *arguments, GError **error)
{
    if (job->lookahead < 0)
        return fail(error, ERROR_USAGE, "--lookahead: cannot be negative; 0 turns it off");
    if (job->refresh && !cli_parse_duration("--refresh", job->refresh, &job->refresh_every, error))
        return false;
    if (job->refresh && (*job->at || job->refresh_every == 0))
        return fail(error, ERROR_USAGE, "--refresh: takes a time of 1s or more, and no --at");

    job->sources = g_strdupv((char **)arguments);
    g_autofree char *point = g_steal_pointer(&job->sources[g_strv_length(job->sources) - 1]);
    if (!uri_check_local(point, error))
        return false;
    bool handed_over = mountpoint_is_handed_over(point);
    job->point = handed_over ? g_strdup(point) : real_path(point);
    return (handed_over || fuse_access_check_device(error)) &&
           check_point(job->point, job->sources, job->reader_options->cache.directory, error) &&
           settle_log_file(job, error);
}

const char *mount_job_point(const MountJob *job)
{
    return job->point;
}

/* Not if that is the mount point, which children would keep busy. */
static void keep_directory(const char *point)
{
    g_autofree char *directory = real_path(".");
    if (!path_is_within(directory, point))
        environment_keep_directory(directory);
}

/* The catalog that the sources name, or NULL if they are to be indexed. */
static char *named_catalog(char *const *sources)
{
    if (!sources[1] && subscribe_takes_source(sources[0]))
        return uri_resolve(NULL, sources[0], NULL);
    g_autofree char *path = sources[1] ? NULL : locate_catalog(sources[0], NULL, NULL);
    return path && (catalog_is_at(path) || g_str_has_suffix(path, ".rowfs"))
               ? g_steal_pointer(&path)
               : NULL;
}

static bool check_options(const MountJob *job, const char *catalog, GError **error)
{
    if (!catalog && job->only)
        return fail(
            error, ERROR_USAGE,
            "--only: picks from a catalog, and this source is none; see --table and --where");
    if (catalog && !source_options_are_empty(job->source_options))
        return fail(error, ERROR_USAGE,
                    "%s: is a catalog, so source options do not apply; see --only and 'rowfs "
                    "folder'",
                    catalog);
    return true;
}

static char *index_sources(Reader *reader, const char *cache, char *const *sources,
                           const SourceOptions *options, char **table, GError **error)
{
    g_autoptr(ProgressBar) bar = progress_bar_new("indexing");
    Indexer indexer = {reader, cache, progress_bar_progress(bar)};
    char *catalog = index_for_mount(&indexer, sources, options, table, error);
    if (catalog)
        report_missing_classes(catalog, *table);
    return catalog;
}

/* Other commands bring a replica up to date too, which only a mount with --refresh is to show. So
 * this gives the commit that it has now. */
static char *fetch_published(Reader *reader, const char *uri, char **commit, GError **error)
{
    g_autoptr(ProgressBar) bar = progress_bar_new("fetching");
    g_autofree char *path = subscribe(reader, uri, progress_bar_progress(bar), error);
    g_autoptr(Catalog) replica = path ? catalog_open(path, error) : NULL;
    if (!replica || !subscribe_check_trust(reader_store(reader), replica, error))
        return NULL;
    *commit = g_strdup_printf("%" G_GINT64_FORMAT, catalog_commit(replica));
    return g_steal_pointer(&path);
}

bool mount_job_open(MountJob *job, GError **error)
{
    keep_directory(job->point);
    g_autofree char *named = named_catalog(job->sources);
    if (!check_options(job, named, error))
        return false;
    job->reader = reader_new(job->reader_options);
    job->indexed = !named;
    if (!named)
        job->catalog = index_sources(job->reader, job->reader_options->cache.directory,
                                     job->sources, job->source_options, &job->only, error);
    else if (subscribe_takes(named))
        job->catalog = fetch_published(job->reader, named, &job->fetched_commit, error);
    else
        job->catalog = g_steal_pointer(&named);
    return job->catalog != NULL;
}

static GStrv refresh_arguments(const char *catalog, const ReaderOptions *reader)
{
    g_autofree char *real = real_path(catalog);
    g_autofree char *size = g_strdup_printf("--cache-size=%" G_GUINT64_FORMAT, reader->cache.size);
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    g_strv_builder_add_many(arguments, "refresh", real, "--cache-dir", reader->cache.directory,
                            reader->cache.size ? size : NULL, NULL);
    for (char *const *prefix = reader->allow; prefix && *prefix; prefix++) {
        /* A URL's secrets reach the child by its environment. */
        g_autofree char *absolute =
            g_uri_peek_scheme(*prefix) ? uri_resolve(NULL, *prefix, NULL) : real_path(*prefix);
        if (absolute)
            g_strv_builder_add_many(arguments, "--allow", absolute, NULL);
    }
    return g_strv_builder_end(arguments);
}

/* Beside a command's own output, only what goes wrong is worth a line. */
static void log_event(const MountJob *job, const char *event)
{
    if (job->mode != MOUNT_SUPERVISED || job->log_file)
        g_message("%s: %s", job->point, event);
}

static void announce(void *data)
{
    const MountJob *job = data;
    mount_log_start(job->log_file, job->mode == MOUNT_BACKGROUND);
    log_event(job, "mounted");
    daemon_ready();
}

bool mount_job_serve(MountJob *job, MountMode mode, GError **error)
{
    /* This form has no secrets. */
    g_autofree char *source =
        store_resolve(reader_store(job->reader), NULL, job->sources[0], error);
    if (!source)
        return false;
    job->mode = mode;
    g_auto(GStrv) refresh = refresh_arguments(job->catalog, job->reader_options);
    ServeOptions options = {
        .point = job->point,
        .source = source,
        .catalog = job->catalog,
        .at = job->refresh_every ? NULL : either(*job->at, job->fetched_commit),
        .only = job->only,
        .shows_hidden = job->indexed,
        .supervised = mode == MOUNT_SUPERVISED,
        .options = job->fuse_options,
        .guessing = {(unsigned)job->lookahead, job->fill},
        .refresh_every = job->refresh_every,
        .refresh_arguments = refresh,
        .ready = announce,
        .ready_data = job,
    };
    bool served = serve(job->reader, &options, error);
    mount_log_lift_limit();
    if (served)
        log_event(job, "unmounted");
    return served;
}
