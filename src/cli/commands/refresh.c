/* refresh.c - `rowfs refresh`, which brings tables up to date with their sources. */
#include "catalog/publish/replica.h"
#include "cli/indexing.h"
#include "ops/index/update.h"
#include "ops/publish/subscribe.h"

static bool run(const Command *command, char **argv, GError **error)
{
    g_autoptr(Cli) cli = cli_new(command, NULL);
    const MergeOptions *merge = cli_merge_options(cli);
    const ReaderOptions *reader_options = cli_reader_options(cli);
    char **arguments = cli_parse(cli, argv, error);
    g_autoptr(Indexing) job =
        arguments ? indexing_start(arguments[0], reader_options, error) : NULL;
    if (!job)
        return false;
    job->indexer.merge = *merge;

    const char *table = arguments[1];
    g_autoptr(Catalog) catalog = catalog_open(job->catalog, error);
    if (!catalog)
        return false;
    if (replica_publication(catalog))
        return subscribe_refresh(job->indexer.reader, catalog, job->indexer.progress, error);
    g_clear_pointer(&catalog, catalog_close);

    WriteSummary summary;
    UpdateRequest request = {"refresh", job->catalog, table, .mode = DIFF_REFRESH};
    if (!update_catalog(&job->indexer, &request, &summary, NULL, error))
        return false;
    if (summary.commit)
        report_missing_classes(job->catalog, table);
    report_summary(table ? table : arguments[0], &summary);
    return true;
}

const Command command_refresh = {
    .name = "refresh",
    .arguments = "CATALOG [TABLE]",
    .summary = "Bring tables up to date with their sources",
    .run = run,
    .example = "rowfs refresh data.rowfs photos",
};
