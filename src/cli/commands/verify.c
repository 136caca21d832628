/* verify.c - `rowfs verify`, which checks a catalog and its objects. */
#include "cli/cli.h"
#include "cli/open_catalog.h"
#include "cli/progress_bar.h"
#include "ops/upkeep/upkeep.h"

#include <inttypes.h>

typedef struct {
    OutputFormat format;
    Printer *printer; /* NULL until there is a fault */
    uint64_t faults;
} Report;

static void print_fault(void *data, const BlobOwner *owner, const char *fault)
{
    static const char *const headings[] = {"table", "_rowid", "column", "fault"};
    Report *report = data;
    if (report->faults++ == 0)
        report->printer = printer_new(report->format, headings, G_N_ELEMENTS(headings));
    printer_add_row(report->printer,
                    (Value[]){text_or_null(owner->table), value_integer(owner->row),
                              text_or_null(owner->column), text_or_null(fault)});
}

static bool run(const Command *command, char **argv, GError **error)
{
    gboolean deep = false;
    const GOptionEntry entries[] = {
        {"deep", 0, 0, G_OPTION_ARG_NONE, &deep, "Also check every managed byte and vector sketch",
         NULL},
        {0},
    };
    g_autoptr(Cli) cli = cli_new(command, entries);
    const OutputFormat *format = cli_format_option(cli);
    const ReaderOptions *reader_options = cli_reader_options(cli);
    char **arguments = cli_parse(cli, argv, error);
    g_autoptr(Session) session =
        arguments ? session_open(arguments[0], NULL, reader_options, error) : NULL;
    if (!session)
        return false;

    g_autoptr(ProgressBar) bar = progress_bar_new("verifying");
    Report report = {*format};
    bool checked = verify(session, deep, progress_bar_progress(bar), print_fault, &report, error);
    if ((report.printer && !printer_finish(report.printer, checked ? error : NULL)) || !checked)
        return false;
    if (report.faults > 0)
        return fail(error, ERROR_INVALID,
                    "%s: %" PRIu64 " of its values cannot be read; restore the listed objects, or "
                    "run 'rowfs refresh' if they have changed",
                    arguments[0], report.faults);
    g_message("%s: no faults found", arguments[0]);
    return true;
}

const Command command_verify = {
    .name = "verify",
    .arguments = "CATALOG",
    .summary = "Check a catalog and its objects",
    .run = run,
    .example = "rowfs verify data.rowfs --deep",
};
