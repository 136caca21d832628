#include "cli/cli.h"
#include "cli/session.h"
#include "sql/read_blob.h"
#include "sql/statement.h"

#include <stdio.h>
#include <unistd.h>

typedef struct {
    Session *session;
    const ReaderOptions *reader_options;
    OutputFormat format;
} Shell;

static BlobReader *get_reader(void *data, GError **error)
{
    Shell *shell = data;
    return session_blobs(shell->session, shell->reader_options, GUESSING_DEFAULT, error);
}

static bool print_rows(Statement *statement, OutputFormat format, GError **error)
{
    /* A statement that fails at once gets no heading. */
    const Value *row = NULL;
    if (!statement_step(statement, &row, error))
        return false;
    if (statement_column_count(statement) == 0)
        return true;

    Printer *printer =
        printer_new(format, statement_columns(statement), statement_column_count(statement));
    bool stepped = true;
    while (stepped && row && printer_add_row(printer, row))
        stepped = statement_step(statement, &row, error);
    return printer_finish(printer, stepped ? error : NULL) && stepped;
}

static bool run_script(Shell *shell, const char *script, GError **error)
{
    while (*script) {
        g_autoptr(Statement) statement = statement_prepare(shell->session->catalog, &script, error);
        if (!statement || !print_rows(statement, shell->format, error))
            return false;
    }
    return true;
}

/* Appends standard input up to and including `delimiter`. False at its end, or if it fails. */
static bool read_until(char delimiter, GString *text)
{
    g_autofree char *part = NULL;
    size_t capacity = 0;
    ssize_t size = getdelim(&part, &capacity, delimiter, stdin);
    if (size > 0)
        g_string_append_len(text, part, size);
    return size > 0;
}

static bool run_piped(Shell *shell, GError **error)
{
    g_autoptr(GString) script = g_string_new(NULL);
    read_until('\0', script);
    if (ferror(stdin))
        return fail_errno(error, "standard input");
    if (strlen(script->str) < script->len)
        return fail(error, ERROR_INVALID, "standard input: not SQL, for it holds a NUL byte");
    return run_script(shell, script->str, error);
}

/* Runs each statement as soon as it is whole. A mistake does not end the sitting. */
static void run_typed(Shell *shell)
{
    g_autoptr(GString) script = g_string_new(NULL);
    for (bool more = true; more;) {
        fputs(script->len > 0 ? "  ...> " : "rowfs> ", stderr);
        more = read_until('\n', script);
        if (!more)
            fputc('\n', stderr);
        if (more && !sqlite3_complete(script->str) && !g_str_equal(script->str, "\n"))
            continue;
        g_autoptr(GError) error = NULL;
        if (!run_script(shell, script->str, &error))
            g_message("%s", error->message);
        g_string_truncate(script, 0);
    }
}

static bool run(const Command *command, char **argv, GError **error)
{
    g_autoptr(Cli) cli = cli_new(command, NULL);
    const OutputFormat *format = cli_format_option(cli);
    const ReaderOptions *reader_options = cli_reader_options(cli);
    char **arguments = cli_parse(cli, argv, error);
    g_autoptr(Session) session = arguments ? session_open(arguments[0], error) : NULL;
    if (!session)
        return false;

    Shell shell = {session, reader_options, *format};
    int status = read_blob_register(catalog_db(session->catalog),
                                    &(BlobAccess){session->catalog, get_reader, &shell});
    if (status != SQLITE_OK)
        return fail(error, ERROR_FAILED, "%s: %s", arguments[0], sqlite3_errstr(status));

    if (arguments[1])
        return run_script(&shell, arguments[1], error);
    if (!isatty(STDIN_FILENO))
        return run_piped(&shell, error);
    run_typed(&shell);
    return true;
}

const Command command_sql = {
    .name = "sql",
    .arguments = "CATALOG [SQL]",
    .summary = "Query a catalog's tables",
    .min_arguments = 1,
    .max_arguments = 2,
    .run = run,
    .example = "rowfs sql data.rowfs 'SELECT label, sum(blob_size(image)) FROM train GROUP BY 1'\n"
               "rowfs sql data.rowfs --format csv < report.sql",
};
