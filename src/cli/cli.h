/* cli.h - what the commands share: parsing, the common options, and progress on a terminal. */
#pragma once

#include "base/error.h"
#include "import/scan.h"
#include "read/options.h"
#include "read/reader.h"

/* A command fails by its error, which main() prints. ERROR_USAGE gives exit status 2. */
typedef struct Command Command;
struct Command {
    const char *name;
    const char *arguments; /* "CATALOG TABLE SOURCE..." */
    const char *summary;
    int min_arguments, max_arguments;                                 /* -1: no maximum */
    bool (*run)(const Command *command, char **argv, GError **error); /* argv[0] is the name */
    const char *example; /* command lines for --help, with newlines between them */
};

extern const Command command_add, command_cat, command_changes, command_compact, command_gc,
    command_log, command_verify, command_export, command_folder, command_info, command_mount,
    command_plan, command_publish, command_refresh, command_scan, command_share, command_sql,
    command_stats, command_unmount, command_warm;

/* One command line being parsed. It owns the values of the option groups added to it. */
typedef struct Cli Cli;

/* `entries`, which may be NULL, are the command's own options. Strings among their values are the
 * bytes that were given, whatever the locale, and the command frees them. */
Cli *cli_new(const Command *command, const GOptionEntry *entries);

void cli_free(Cli *cli);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cli, cli_free)

typedef enum {
    OUTPUT_TABLE,
    OUTPUT_CSV,
    OUTPUT_JSON,
    OUTPUT_PROMETHEUS, /* not for a Printer */
} OutputFormat;

/* Each adds a group of options, and gives the place that cli_parse() fills in. */
const ReaderOptions *cli_reader_options(Cli *cli); /* --cache-dir, -size, --merge-gap, --allow */
const SourceOptions *cli_source_options(Cli *cli);
char *const *cli_at_option(Cli *cli);
const OutputFormat *cli_format_option(Cli *cli);
const OutputFormat *cli_metrics_format_option(Cli *cli); /* also takes `prometheus` */

/* Returns the arguments that are no options, owned by `cli`. Handles --help, and exits. */
char **cli_parse(Cli *cli, char **argv, GError **error);

/* Reads "30s", "10m", "12h", "7d" or "2w". `origin` names the option in the error. */
bool cli_parse_duration(const char *origin, const char *text, int64_t *microseconds,
                        GError **error);

/* Appends text with its control characters, and bytes that are not UTF-8, written as C escapes. */
void append_printable(GString *out, const char *text, size_t size);

/* A bar on standard error while it exists, if that is a terminal and the work takes a while. */
typedef struct ProgressBar ProgressBar;

ProgressBar *progress_bar_new(const char *label);
Progress *progress_bar_progress(ProgressBar *bar);
void progress_bar_free(ProgressBar *bar);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProgressBar, progress_bar_free)

/* What must precede a line on standard error, so that it replaces a bar that is showing. */
const char *progress_bar_eraser(void);

/* Prints rows of named values on standard output, in the chosen format. */
typedef struct Printer Printer;

Printer *printer_new(OutputFormat format, const char *const *columns, size_t count);

/* False once standard output has failed, so that a long job may stop; printer_finish() says why. */
bool printer_add_row(Printer *printer, const Value *values);

/* Prints what is held back, and frees the printer. Fails if standard output did. */
bool printer_finish(Printer *printer, GError **error);

/* Prints a single row. As a table, that is a line for each value. */
bool print_record(OutputFormat format, const char *const *columns, const Value *values,
                  size_t count, GError **error);
