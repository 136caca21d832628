#include "cli/cli.h"
#include "cli/session.h"

static Value text(const char *string)
{
    return string ? value_text(string, strlen(string)) : (Value){0};
}

static bool run(const Command *command, char **argv, GError **error)
{
    g_autoptr(Cli) cli = cli_new(command, NULL);
    const OutputFormat *format = cli_format_option(cli);
    char **arguments = cli_parse(cli, argv, error);
    g_autoptr(Session) session = arguments ? session_open(arguments[0], error) : NULL;
    g_autoptr(GPtrArray) tables = session ? table_list(session->catalog, error) : NULL;
    if (!tables)
        return false;

    Printer *printer = printer_new(*format, (const char *[]){"name", "rows"}, 2);
    for (unsigned i = 0; i < tables->len; i++) {
        const Table *table = tables->pdata[i];
        printer_add_row(printer, (Value[]){text(table->name), value_integer(table->row_count)});
    }
    return printer_finish(printer, error);
}

const Command command_info = {
    .name = "info",
    .arguments = "CATALOG",
    .summary = "Describe a catalog",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
    .example = "rowfs info data.rowfs",
};
