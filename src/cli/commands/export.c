/* export.c - `rowfs export`, which copies a file or tree out of a catalog. */
#include "ops/export/export.h"

#include "base/uri_root.h"
#include "cli/cli.h"
#include "cli/open_catalog.h"
#include "cli/progress_bar.h"

static bool run(const Command *command, char **argv, GError **error)
{
    g_autoptr(Cli) cli = cli_new(command, NULL);
    char *const *at = cli_at_option(cli);
    const ReaderOptions *reader_options = cli_reader_options(cli);
    char **arguments = cli_parse(cli, argv, error);
    if (!arguments || !uri_check_local(arguments[2], error))
        return false;
    g_autoptr(Session) session = session_open(arguments[0], *at, reader_options, error);
    BlobReader *blobs = session ? session_blobs(session, (Guessing){}, error) : NULL;
    if (!blobs)
        return false;

    g_autoptr(ProgressBar) bar = progress_bar_new("exporting");
    Exporter exporter = {session->catalog, session->reader, blobs, progress_bar_progress(bar)};
    return export_path(&exporter, session->root, arguments[1], arguments[2], error);
}

const Command command_export = {
    .name = "export",
    .arguments = "CATALOG PATH DIR",
    .summary = "Copy a file or tree out of a catalog, with no mount",
    .run = run,
    .example = "rowfs export data.rowfs photos/train ./train",
};
