#include "catalog/db/history.h"
#include "cli/print_query.h"

static bool run(const Command *command, char **argv, GError **error)
{
    g_autoptr(Cli) cli = cli_new(command, NULL);
    const OutputFormat *format = cli_format_option(cli);
    const ReaderOptions *reader = cli_reader_options(cli);
    char **arguments = cli_parse(cli, argv, error);
    g_autoptr(Querier) querier =
        arguments
            ? querier_new(arguments[0], (EngineOptions){.reader = reader, .display = SHOW_HANDLE},
                          *format, error)
            : NULL;
    return querier && engine_run(querier->engine, history_log_sql, error);
}

const Command command_log = {
    .name = "log",
    .arguments = "CATALOG",
    .summary = "List a catalog's commits",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
    .example = "rowfs log data.rowfs",
};
