/* scan.c - `rowfs scan`, which reads some shards of a distributed `add` into part files. */
#include "base/uri_root.h"
#include "cli/cli.h"
#include "cli/progress_bar.h"
#include "ops/index/task.h"

#include <stdio.h>

/* Reads one task from each line of standard input. A repeated line is skipped. */
static GPtrArray *read_tasks(GError **error)
{
    g_autoptr(GPtrArray) tasks = g_ptr_array_new_with_free_func((GDestroyNotify)source_free);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *line = NULL;
    for (size_t capacity = 0, number = 1; getline(&line, &capacity, stdin) > 0; number++) {
        if (!g_hash_table_add(seen, g_strdup(g_strchomp(line))))
            continue;
        Source *task = task_parse(line, error);
        if (!task) {
            g_prefix_error(error, "standard input, line %zu: ", number);
            return NULL;
        }
        g_ptr_array_add(tasks, task);
    }
    return !ferror(stdin) || fail_errno(error, "standard input") ? g_steal_pointer(&tasks) : NULL;
}

static bool run(const Command *command, char **argv, GError **error)
{
    g_autoptr(Cli) cli = cli_new(command, NULL);
    const ReaderOptions *options = cli_reader_options(cli);
    char **arguments = cli_parse(cli, argv, error);
    g_autoptr(GPtrArray) tasks =
        arguments && uri_check_local(arguments[0], error) ? read_tasks(error) : NULL;
    if (!tasks)
        return false;

    g_autoptr(ProgressBar) bar = progress_bar_new("scanning");
    g_autoptr(Reader) reader = reader_new(options);
    Indexer indexer = {reader, options->cache.directory, progress_bar_progress(bar)};
    return tasks_run(&indexer, tasks, arguments[0], error);
}

const Command command_scan = {
    .name = "scan",
    .arguments = "DIRECTORY",
    .summary = "Do a share of an add's reading, on any machine",
    .run = run,
    .example = "rowfs add data.rowfs train s3://bucket/shards/ --list-tasks > tasks\n"
               "split -n r/3/64 tasks | rowfs scan /shared/parts\n"
               "rowfs add data.rowfs train s3://bucket/shards/ --parts /shared/parts",
};
