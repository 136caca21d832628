/* cli.h - the commands, and the parsing of their options. Threads: only the main thread. */
#pragma once

#include "base/error.h"
#include "cli/printer.h"
#include "import/scan/scan.h"
#include "read/options.h"
#include "read/reader.h"
#include "write/writer.h"

/* A command that fails sets an error, which main() prints. ERROR_USAGE gives exit status 2. */
typedef struct Command Command;
struct Command {
    const char *name;
    const char *arguments; /* "CATALOG [TABLE] PATH...", which also says how many it takes */
    const char *summary;
    bool (*run)(const Command *command, char **argv, GError **error); /* argv[0] is the name */
    const char *example; /* command lines for --help, with newlines between them */
};

extern const Command command_add, command_cat, command_changes, command_compact, command_gc,
    command_log, command_verify, command_export, command_folder, command_info, command_mount,
    command_plan, command_publish, command_refresh, command_run, command_scan, command_share,
    command_sql, command_stats, command_unmount, command_warm;

/* One command line being parsed. It owns the values of the option groups added to it. */
typedef struct Cli Cli;

/* `entries`, which may be NULL, are the command's own options. Strings among their values are the
 * bytes that were given, whatever the locale, and the command frees them. */
Cli *cli_new(const Command *command, const GOptionEntry *entries);

void cli_free(Cli *cli);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cli, cli_free)

/* Adds more entries like those of cli_new(). */
void cli_add_options(Cli *cli, const GOptionEntry *entries);

/* Each adds a group of options, and returns the structure that cli_parse() will fill in. */
const ReaderOptions *cli_reader_options(Cli *cli); /* --cache-dir, -size, --merge-gap, --allow */
const SourceOptions *cli_source_options(Cli *cli);
const MergeOptions *cli_merge_options(Cli *cli);
char *const *cli_at_option(Cli *cli);
const OutputFormat *cli_format_option(Cli *cli);
const OutputFormat *cli_metrics_format_option(Cli *cli); /* also takes `prometheus` */

/* Returns the arguments that are not options, which `cli` owns. For --help it prints and exits. */
char **cli_parse(Cli *cli, char **argv, GError **error);

/* Reads "30s", "10m", "12h", "7d" or "2w". `option` is the name that an error gives. */
bool cli_parse_duration(const char *option, const char *text, int64_t *microseconds,
                        GError **error);
