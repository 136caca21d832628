/* publish.c - `rowfs publish`, which uploads a read-only copy of a catalog. */
#include "ops/publish/publish.h"

#include "cli/cli.h"
#include "cli/open_catalog.h"
#include "cli/progress_bar.h"

#include <inttypes.h>

static bool run(const Command *command, char **argv, GError **error)
{
    gboolean force = false, history = false;
    const GOptionEntry entries[] = {
        {"force", 0, 0, G_OPTION_ARG_NONE, &force,
         "Replace what is there even if it is no earlier commit of this catalog", NULL},
        {"history", 0, 0, G_OPTION_ARG_NONE, &history,
         "Also publish the deleted and replaced values of all retained commits", NULL},
        {0},
    };
    g_autoptr(Cli) cli = cli_new(command, entries);
    const ReaderOptions *options = cli_reader_options(cli);
    char **arguments = cli_parse(cli, argv, error);
    g_autofree char *catalog = arguments ? locate_existing_catalog(arguments[0], error) : NULL;
    if (!catalog)
        return false;

    g_autoptr(Reader) reader = reader_new(options);
    g_autoptr(ProgressBar) bar = progress_bar_new("publishing");
    Publisher publisher = {reader, progress_bar_progress(bar), force, history};
    Published done;
    if (!publish(&publisher, catalog, arguments[1], &done, error))
        return false;
    g_autofree char *uri = done.uri;
    g_autofree char *size = g_format_size(done.bytes);
    g_message("%s: published commit %" PRId64 "; uploaded %s in %" PRIu64 " %s", uri, done.commit,
              size, done.objects, done.objects == 1 ? "object" : "objects");
    return true;
}

const Command command_publish = {
    .name = "publish",
    .arguments = "CATALOG URI",
    .summary = "Upload a read-only catalog that others mount by its URI",
    .run = run,
    .example = "rowfs publish data.rowfs s3://bucket/data.rowfs\n"
               "rowfs mount s3://bucket/data.rowfs mnt --refresh 10m",
};
