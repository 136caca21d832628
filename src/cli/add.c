#include "cli/indexing.h"

static bool run(const Command *command, char **argv, GError **error)
{
    g_autoptr(Cli) cli = cli_new(command, NULL);
    const SourceOptions *source_options = cli_source_options(cli);
    const ReaderOptions *reader_options = cli_reader_options(cli);
    char **arguments = cli_parse(cli, argv, error);
    g_autoptr(Indexing) job =
        arguments ? indexing_start(arguments[0], reader_options, error) : NULL;
    if (!job)
        return false;

    const char *table = arguments[1];
    WriteSummary summary;
    if (!add_sources(&job->indexer, job->catalog, table, arguments + 2, source_options, &summary,
                     error))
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
