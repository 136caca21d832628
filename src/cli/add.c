#include "cli/indexing.h"
#include "cli/session.h"

static bool run(const Command *command, char **argv, GError **error)
{
    g_autoptr(Cli) cli = cli_new(command, NULL);
    const SourceOptions *source_options = cli_source_options(cli);
    const ReaderOptions *reader_options = cli_reader_options(cli);
    char **arguments = cli_parse(cli, argv, error);
    if (!arguments)
        return false;
    g_autofree char *catalog = locate_catalog(arguments[0], NULL, error);
    if (!catalog)
        return false;

    const char *table = arguments[1];
    g_auto(Indexing) job = indexing_start(reader_options);
    WriteSummary summary;
    if (!add_sources(&job.indexer, catalog, table, arguments + 2, source_options, &summary, error))
        return false;
    report_summary(table, &summary);
    return true;
}

const Command command_add = {
    .name = "add",
    .arguments = "CATALOG TABLE SOURCE...",
    .summary = "Index sources into a table of a catalog",
    .min_arguments = 3,
    .max_arguments = -1,
    .run = run,
    .example = "rowfs add data.rowfs photos 's3://bucket/shard-{000..127}.tar'\n"
               "rowfs add data.rowfs train 'train-*.parquet' --path '{label}/{_rowid}{ext}'",
};
