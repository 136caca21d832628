/* sql.c - `rowfs sql`, which runs SQL from an argument, a pipe or a terminal. */
#include "cli/print_query.h"
#include "cli/shell.h"

#include <stdio.h>
#include <unistd.h>

static bool run_piped(Engine *engine, GError **error)
{
    g_autofree char *script = NULL;
    size_t capacity = 0;
    ssize_t size = getdelim(&script, &capacity, '\0', stdin);
    if (ferror(stdin))
        return fail_errno(error, "standard input");
    if (size > 0 && script[size - 1] == '\0')
        return fail(error, ERROR_INVALID,
                    "standard input: not SQL, for it holds a NUL byte; save it as UTF-8");
    return size <= 0 || engine_run(engine, script, error);
}

static bool parse_display(const char *text, BlobDisplay *display, GError **error)
{
    static const char *const names[] = {
        [SHOW_DESCRIPTOR] = "descriptor", [SHOW_CONTENT] = "content", [SHOW_HANDLE] = "handle"};
    for (*display = 0; *display < G_N_ELEMENTS(names); ++*display)
        if (!text || g_str_equal(text, names[*display]))
            return true;
    return fail(error, ERROR_USAGE, "--blobs: '%s' is not descriptor, content or handle", text);
}

static bool run(const Command *command, char **argv, GError **error)
{
    g_autofree char *blobs = NULL;
    const GOptionEntry entries[] = {
        {"blobs", 0, 0, G_OPTION_ARG_STRING, &blobs,
         "Print a blob's descriptor (the default), content or handle", "WHAT"},
        {0},
    };
    g_autoptr(Cli) cli = cli_new(command, entries);
    char *const *at = cli_at_option(cli);
    const OutputFormat *format = cli_format_option(cli);
    EngineOptions options = {.reader = cli_reader_options(cli)};
    char **arguments = cli_parse(cli, argv, error);
    if (!arguments || !parse_display(blobs, &options.display, error))
        return false;
    options.at = *at;
    options.is_interactive = !arguments[1] && isatty(STDIN_FILENO);
    g_autoptr(QueryPrinter) query = query_printer_new(arguments[0], options, *format, error);
    if (!query)
        return false;

    Engine *engine = query->engine;
    if (options.is_interactive)
        shell_run(engine);
    else if (!(arguments[1] ? engine_run(engine, arguments[1], error) : run_piped(engine, error)))
        return false;
    return engine_finish(engine, error);
}

const Command command_sql = {
    .name = "sql",
    .arguments = "CATALOG [SQL]",
    .summary = "Query and change a catalog's tables",
    .run = run,
    .example = "rowfs sql data.rowfs 'SELECT label, sum(blob_size(image)) FROM train GROUP BY 1'\n"
               "rowfs sql data.rowfs \"INSERT INTO photos VALUES ('cat', readfile('cat.jpg'))\"",
};
