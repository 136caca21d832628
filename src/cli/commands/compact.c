/* compact.c - `rowfs compact`, which repacks small packs, and those that are largely unused. */
#include "cli/cli.h"
#include "cli/open_catalog.h"
#include "cli/progress_bar.h"
#include "ops/upkeep/upkeep.h"

#include <inttypes.h>

static bool run(const Command *command, char **argv, GError **error)
{
    g_autoptr(Cli) cli = cli_new(command, NULL);
    const ReaderOptions *reader_options = cli_reader_options(cli);
    char **arguments = cli_parse(cli, argv, error);
    g_autofree char *catalog = arguments ? locate_existing_catalog(arguments[0], error) : NULL;
    if (!catalog)
        return false;

    g_autoptr(Reader) reader = reader_new(reader_options);
    g_autoptr(ProgressBar) bar = progress_bar_new("compacting");
    Compaction done;
    if (!compact(reader, catalog, progress_bar_progress(bar), &done, error))
        return false;
    g_autofree char *size = g_format_size(done.bytes);
    if (done.commit)
        g_message("%s: repacked %s from %" PRIu64 " %s (commit %" PRId64
                  "); 'rowfs gc' frees the old",
                  arguments[0], size, done.packs, done.packs == 1 ? "pack" : "packs", done.commit);
    else
        g_message("%s: nothing to compact", arguments[0]);
    return true;
}

const Command command_compact = {
    .name = "compact",
    .arguments = "CATALOG",
    .summary = "Repack small and half-dead packs",
    .run = run,
    .example = "rowfs compact data.rowfs && rowfs gc data.rowfs",
};
