/* add.c - `rowfs add`, which indexes sources into a table. */
#include "cli/indexing.h"
#include "import/formats.h"
#include "ops/index/task.h"
#include "ops/index/update.h"

#include <stdio.h>
#include <string.h>

static bool print_tasks(const Indexer *indexer, const UpdateRequest *request, GError **error)
{
    g_autoptr(GPtrArray) lines = tasks_list(indexer, request, error);
    if (!lines)
        return false;
    for (size_t i = 0; i < lines->len; i++)
        puts(lines->pdata[i]);
    return flush_output(error);
}

static bool add(Indexer indexer, const UpdateRequest *request, const char *parts, GError **error)
{
    if (parts && !g_file_test(parts, G_FILE_TEST_IS_DIR))
        return fail(error, ERROR_NOT_FOUND,
                    "--parts %s: is not a directory; name the one that 'rowfs scan' filled", parts);
    ExportedParts exported = {parts};
    indexer.exported = parts ? &exported : NULL;

    WriteSummary summary;
    if (!update_catalog(&indexer, request, &summary, NULL, error))
        return false;
    size_t missing = exported.missing;
    if (missing > 0)
        g_message("%s: had no whole part for %zu %s read here", parts, missing,
                  missing == 1 ? "shard, which was" : "shards, which were");
    report_missing_classes(request->catalog, request->table);
    report_summary(request->table, &summary);
    return true;
}

/* If the user left TABLE out, the first source would be taken for it and would not be indexed. */
static bool looks_like_source(const char *table)
{
    return format_by_suffix(table) || strstr(table, "://") ||
           (strchr(table, '.') && g_file_test(table, G_FILE_TEST_IS_REGULAR));
}

static bool run(const Command *command, char **argv, GError **error)
{
    gboolean list_tasks = false;
    g_autofree char *parts = NULL;
    const GOptionEntry entries[] = {
        {"list-tasks", 0, 0, G_OPTION_ARG_NONE, &list_tasks,
         "Only print the shards to be read, for 'rowfs scan'", NULL},
        {"parts", 0, 0, G_OPTION_ARG_STRING, &parts,
         "Take the shards' rows from what 'rowfs scan' left here", "DIRECTORY"},
        {0},
    };
    g_autoptr(Cli) cli = cli_new(command, entries);
    const SourceOptions *options = cli_source_options(cli);
    const MergeOptions *merge = cli_merge_options(cli);
    const ReaderOptions *reader_options = cli_reader_options(cli);
    char **arguments = cli_parse(cli, argv, error);
    if (!arguments)
        return false;
    if (looks_like_source(arguments[1]))
        return fail(error, ERROR_USAGE,
                    "a table's name must come before the sources; usage: rowfs add %s",
                    command->arguments);
    if (list_tasks && parts)
        return fail(error, ERROR_USAGE, "--list-tasks: comes before --parts, not with it");

    g_autoptr(Indexing) job = indexing_start(arguments[0], reader_options, error);
    if (!job)
        return false;
    job->indexer.merge = *merge;
    UpdateRequest request = {"add", job->catalog, arguments[1], arguments + 2, options, DIFF_ADD};
    return list_tasks ? print_tasks(&job->indexer, &request, error)
                      : add(job->indexer, &request, parts, error);
}

const Command command_add = {
    .name = "add",
    .arguments = "CATALOG TABLE SOURCE...",
    .summary = "Index sources into a table of a catalog",
    .run = run,
    .example = "rowfs add data.rowfs photos 's3://bucket/shard-{000..127}.tar'\n"
               "rowfs add data.rowfs train 'train-*.parquet' --path '{label}/{_rowid}{ext}'",
};
