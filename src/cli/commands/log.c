/* log.c - `rowfs log`, which lists a catalog's commits. */
#include "catalog/db/history.h"
#include "cli/print_query.h"

static bool run(const Command *command, char **argv, GError **error)
{
    g_autoptr(Cli) cli = cli_new(command, NULL);
    const OutputFormat *format = cli_format_option(cli);
    const ReaderOptions *reader = cli_reader_options(cli);
    char **arguments = cli_parse(cli, argv, error);
    g_autoptr(QueryPrinter) query =
        arguments ? query_printer_new(arguments[0],
                                      (EngineOptions){.reader = reader, .display = SHOW_HANDLE},
                                      *format, error)
                  : NULL;
    return query && engine_run(query->engine, history_log_sql, error);
}

const Command command_log = {
    .name = "log",
    .arguments = "CATALOG",
    .summary = "List a catalog's commits",
    .run = run,
    .example = "rowfs log data.rowfs",
};
