#include "base/environment.h"
#include "base/uri_root.h"
#include "cli/cli.h"
#include "cli/daemon.h"
#include "cli/indexing.h"
#include "cli/mount_log.h"
#include "cli/open_catalog.h"
#include "cli/progress_bar.h"
#include "mount/mountpoint.h"
#include "mount/serve.h"
#include "ops/index/mount_index.h"
#include "ops/publish/subscribe.h"
#include "store/uri/uri.h"

typedef struct {
    char *only, *refresh, *log_file;
    char *point; /* as serve() takes it */
    GStrv fuse_options;
    int lookahead;
    gboolean fill, foreground;
} MountOptions;

static void mount_options_clear(MountOptions *options)
{
    g_free(options->only);
    g_free(options->refresh);
    g_free(options->log_file);
    g_free(options->point);
    g_strfreev(options->fuse_options);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MountOptions, mount_options_clear)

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

static bool settle_log_file(MountOptions *mount, GError **error)
{
    if (!mount->log_file)
        return true;
    g_autofree char *given = mount->log_file;
    mount->log_file = g_canonicalize_filename(given, NULL);
    return check_outside(mount->point, given, error) && mount_log_check_file(given, error);
}

/* Not if that is the mount point, which children would keep busy. */
static void keep_directory(const char *point)
{
    g_autofree char *directory = real_path(".");
    if (!path_is_within(directory, point))
        environment_keep_directory(directory);
}

static void announce(void *data)
{
    const MountOptions *mount = data;
    mount_log_start(mount->log_file, !mount->foreground);
    g_message("%s: mounted", mount->point);
    daemon_ready();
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

static bool check_options(const MountOptions *mount, const SourceOptions *source,
                          const char *catalog, GError **error)
{
    if (mount->lookahead < 0)
        return fail(error, ERROR_USAGE, "--lookahead: cannot be negative; 0 turns it off");
    if (!catalog && mount->only)
        return fail(
            error, ERROR_USAGE,
            "--only: picks from a catalog, and this source is none; see --table and --where");
    if (catalog && !source_options_are_empty(source))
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

static bool serve_sources(char *const *sources, MountOptions *mount,
                          const SourceOptions *source_options, const ReaderOptions *reader_options,
                          ServeOptions options, GError **error)
{
    g_autofree char *named = named_catalog(sources);
    if (!check_options(mount, source_options, named, error))
        return false;
    g_autoptr(Reader) reader = reader_new(reader_options);
    g_autofree char *catalog = NULL;
    g_autofree char *commit = NULL;
    options.shows_hidden = !named;
    if (!named)
        catalog = index_sources(reader, reader_options->cache.directory, sources, source_options,
                                &mount->only, error);
    else if (subscribe_takes(named))
        catalog = fetch_published(reader, named, &commit, error);
    else
        catalog = g_strdup(named);
    if (!options.at && !options.refresh_every)
        options.at = commit;
    if (!catalog)
        return false;

    /* This form has no secrets. */
    g_autofree char *source = store_resolve(reader_store(reader), NULL, sources[0], error);
    if (!source)
        return false;
    g_auto(GStrv) refresh = refresh_arguments(catalog, reader_options);
    options.source = source;
    options.catalog = catalog;
    options.only = mount->only;
    options.refresh_arguments = refresh;
    bool served = serve(reader, &options, error);
    mount_log_lift_limit();
    if (served)
        g_message("%s: unmounted", mount->point);
    return served;
}

static bool run(const Command *command, char **argv, GError **error)
{
    g_auto(MountOptions) mount = {.lookahead = (int)GUESSING_DEFAULT.lookahead, .fill = true};
    const GOptionEntry entries[] = {
        {"only", 0, 0, G_OPTION_ARG_STRING, &mount.only,
         "Show just this table or folder of a catalog", "NAME"},
        {"refresh", 0, 0, G_OPTION_ARG_STRING, &mount.refresh,
         "Follow the sources, looking this often, as in 10m", "DURATION"},
        {"lookahead", 0, 0, G_OPTION_ARG_INT, &mount.lookahead,
         "Rows fetched ahead of a reader at first (default: 50; 0: none)", "ROWS"},
        {"no-fill", 0, G_OPTION_FLAG_REVERSE, G_OPTION_ARG_NONE, &mount.fill,
         "Never fetch a whole table because it is read in shuffled order", NULL},
        {"foreground", 'f', 0, G_OPTION_ARG_NONE, &mount.foreground,
         "Stay in the foreground, and log to standard error", NULL},
        {"log-file", 0, 0, G_OPTION_ARG_STRING, &mount.log_file, "Once mounted, log to this file",
         "FILE"},
        {"options", 'o', 0, G_OPTION_ARG_STRING_ARRAY, &mount.fuse_options,
         "Mount options: allow_other, uid=N, gid=N, umask=022", "OPTIONS"},
        {0},
    };
    g_autoptr(Cli) cli = cli_new(command, entries);
    char *const *at = cli_at_option(cli);
    const SourceOptions *source_options = cli_source_options(cli);
    const ReaderOptions *reader_options = cli_reader_options(cli);
    char **arguments = cli_parse(cli, argv, error);
    if (!arguments)
        return false;

    int64_t refresh_every = 0;
    if (mount.refresh && !cli_parse_duration("--refresh", mount.refresh, &refresh_every, error))
        return false;
    if (mount.refresh && (*at || refresh_every == 0))
        return fail(error, ERROR_USAGE, "--refresh: takes a time of 1s or more, and no --at");

    g_auto(GStrv) sources = g_strdupv(arguments);
    g_autofree char *given_point = g_steal_pointer(&sources[g_strv_length(sources) - 1]);
    if (!uri_check_local(given_point, error))
        return false;
    mount.point =
        mountpoint_is_handed_over(given_point) ? g_strdup(given_point) : real_path(given_point);
    if (!check_point(mount.point, sources, reader_options->cache.directory, error) ||
        !settle_log_file(&mount, error) || (!mount.foreground && !daemon_fork(argv, error)))
        return false;
    daemon_heed_signals();
    keep_directory(mount.point);

    ServeOptions options = {
        .point = mount.point,
        .at = *at,
        .options = mount.fuse_options,
        .guessing = {(unsigned)mount.lookahead, mount.fill},
        .refresh_every = refresh_every,
        .ready = announce,
        .ready_data = &mount,
    };
    return serve_sources(sources, &mount, source_options, reader_options, options, error);
}

const Command command_mount = {
    .name = "mount",
    .arguments = "SOURCE... MOUNTPOINT",
    .summary = "Show a catalog, or any sources, as files",
    .run = run,
    .example = "rowfs mount 's3://bucket/shard-{000..127}.tar' shards\n"
               "rowfs mount 'train-*.parquet' train --path '{label}/{_rowid}{ext}'\n"
               "rowfs mount data.rowfs photos --only photos",
};
