/* cli.c - parses a command line, with the options that several commands share. */
#include "cli/cli.h"

#include "base/units.h"
#include "cli/suggest.h"
#include "import/formats.h"

#include <stdio.h>

struct Cli {
    const Command *command;
    GArray *entries; /* of GOptionEntry, ending with a zeroed one */
    GStrv argv;
    gboolean help;

    /* The shared options as they were given, and their parsed values. */
    bool reads;
    char *cache_directory, *cache_size, *merge_gap;
    GStrv allow;
    ReaderOptions reader;
    SourceOptions source;
    char *source_formats; /* the help text of --from */
    char *on_conflict;
    gboolean drop_unmatched;
    MergeOptions merge;
    char *at;
    char *format_name;
    const char *format_choices;
    OutputFormat format, last_format;
};

void cli_add_options(Cli *cli, const GOptionEntry *entries)
{
    for (; entries && entries->long_name; entries++) {
        /* GLib converts strings from the locale's encoding, and passes file names as they are. */
        GOptionEntry entry = *entries;
        if (entry.arg == G_OPTION_ARG_STRING)
            entry.arg = G_OPTION_ARG_FILENAME;
        if (entry.arg == G_OPTION_ARG_STRING_ARRAY)
            entry.arg = G_OPTION_ARG_FILENAME_ARRAY;
        g_array_append_val(cli->entries, entry);
    }
}

Cli *cli_new(const Command *command, const GOptionEntry *entries)
{
    Cli *cli = g_new0(Cli, 1);
    cli->command = command;
    cli->entries = g_array_new(true, false, sizeof(GOptionEntry));
    cli_add_options(cli, entries);
    return cli;
}

void cli_free(Cli *cli)
{
    g_array_unref(cli->entries);
    g_strfreev(cli->argv);
    g_free(cli->cache_directory);
    g_free(cli->cache_size);
    g_free(cli->merge_gap);
    g_strfreev(cli->allow);
    g_free(cli->source_formats);
    source_options_clear(&cli->source);
    g_free((char *)cli->reader.cache.directory);
    g_free(cli->on_conflict);
    g_free(cli->at);
    g_free(cli->format_name);
    g_free(cli);
}

const ReaderOptions *cli_reader_options(Cli *cli)
{
    const GOptionEntry entries[] = {
        {"cache-dir", 0, 0, G_OPTION_ARG_STRING, &cli->cache_directory,
         "Where fetched bytes are kept (default: ~/.cache/rowfs)", "DIR"},
        {"cache-size", 0, 0, G_OPTION_ARG_STRING, &cli->cache_size,
         "The cache's limit, as in 2G (default: half the free space)", "SIZE"},
        {"merge-gap", 0, 0, G_OPTION_ARG_STRING, &cli->merge_gap,
         "Fetch ranges this close in one request (default: 4096)", "SIZE"},
        {"allow", 0, 0, G_OPTION_ARG_STRING_ARRAY, &cli->allow,
         "Let sources refer to files or hosts at or below this", "PREFIX"},
        {0},
    };
    cli_add_options(cli, entries);
    cli->reads = true;
    return &cli->reader;
}

const SourceOptions *cli_source_options(Cli *cli)
{
    SourceOptions *source = &cli->source;
    cli->source_formats = format_names();
    const GOptionEntry entries[] = {
        {"from", 0, 0, G_OPTION_ARG_STRING, &source->format, cli->source_formats, "FORMAT"},
        {"table", 0, 0, G_OPTION_ARG_STRING, &source->table,
         "The table to read, in a database that has several", "NAME"},
        {"as-of", 0, 0, G_OPTION_ARG_STRING, &source->as_of,
         "Read this version or tag of a Lance, Paimon or Hudi table", "VERSION"},
        {"config", 0, 0, G_OPTION_ARG_STRING, &source->config,
         "Read this config of a Hugging Face data set", "NAME"},
        {"split", 0, 0, G_OPTION_ARG_STRING, &source->split,
         "Read only the files of this split, such as train", "NAME"},
        {"blob", 0, 0, G_OPTION_ARG_STRING_ARRAY, &source->blobs,
         "Make files of this column, or take a manifest's URIs from it", "COLUMN"},
        {"key", 0, 0, G_OPTION_ARG_STRING, &source->key,
         "The column by which a row is known across refreshes", "COLUMN"},
        {"where", 0, 0, G_OPTION_ARG_STRING, &source->where,
         "Keep only the rows that meet this condition", "SQL"},
        {"path", 0, 0, G_OPTION_ARG_STRING_ARRAY, &source->paths,
         "Name each row's file, as in '{label}/{_rowid}{ext}'", "TEMPLATE"},
        {"ext", 0, 0, G_OPTION_ARG_STRING, &source->ext, "What {ext} stands for, such as .jpg",
         "EXT"},
        {"copy", 0, 0, G_OPTION_ARG_NONE, &source->copy,
         "Copy the values into the catalog's own packs", NULL},
        {0},
    };
    cli_add_options(cli, entries);
    return source;
}

const MergeOptions *cli_merge_options(Cli *cli)
{
    const GOptionEntry entries[] = {
        {"on-conflict", 0, 0, G_OPTION_ARG_STRING, &cli->on_conflict,
         "What wins where SQL and the source changed one cell: edits or source", "SIDE"},
        {"drop-unmatched", 0, 0, G_OPTION_ARG_NONE, &cli->drop_unmatched,
         "Give up the edits of rows that are gone or cannot be identified", NULL},
        {0},
    };
    cli_add_options(cli, entries);
    return &cli->merge;
}

static const OutputFormat *add_format_option(Cli *cli, OutputFormat last, const char *choices)
{
    const GOptionEntry entries[] = {
        {"format", 0, 0, G_OPTION_ARG_STRING, &cli->format_name, choices, "FORMAT"},
        {0},
    };
    cli_add_options(cli, entries);
    cli->last_format = last;
    cli->format_choices = choices;
    return &cli->format;
}

const OutputFormat *cli_format_option(Cli *cli)
{
    return add_format_option(cli, OUTPUT_JSON, "table, csv or json");
}

const OutputFormat *cli_metrics_format_option(Cli *cli)
{
    return add_format_option(cli, OUTPUT_PROMETHEUS, "table, csv, json or prometheus");
}

char *const *cli_at_option(Cli *cli)
{
    const GOptionEntry entries[] = {
        {"at", 0, 0, G_OPTION_ARG_STRING, &cli->at, "Show the catalog as of this commit or time",
         "COMMIT"},
        {0},
    };
    cli_add_options(cli, entries);
    return &cli->at;
}

bool cli_parse_duration(const char *option, const char *text, int64_t *microseconds, GError **error)
{
    static const char units[] = "smhdw";
    static const int64_t seconds[] = {1, 60, 3600, 86400, 604800};
    g_auto(GStrv) parts = g_regex_split_simple(
        "^(\\d{1,6})([smhdw])\\z", g_str_equal(text, "0") ? "0s" : text, G_REGEX_RAW, 0);
    if (g_strv_length(parts) < 3)
        return fail(error, ERROR_USAGE, "%s: '%s' is not a duration, such as 30s, 10m, 12h or 7d",
                    option, text);
    *microseconds =
        g_ascii_strtoll(parts[1], NULL, 10) * seconds[strchr(units, parts[2][0]) - units] * SECOND;
    return true;
}

static bool parse_reader_options(Cli *cli, GError **error)
{
    cli->reader.allow = cli->allow;
    return cache_options_read(cli->cache_directory, cli->cache_size, cli->merge_gap,
                              &cli->reader.cache, error);
}

static bool parse_merge_options(Cli *cli, GError **error)
{
    cli->merge.drop_unmatched = cli->drop_unmatched;
    if (!cli->on_conflict)
        return true;
    bool keeps_edits = g_str_equal(cli->on_conflict, "edits");
    cli->merge.on_conflict = keeps_edits ? ON_CONFLICT_EDITS : ON_CONFLICT_SOURCE;
    return keeps_edits || g_str_equal(cli->on_conflict, "source") ||
           fail(error, ERROR_USAGE, "--on-conflict: '%s' is not edits or source", cli->on_conflict);
}

static bool parse_format(Cli *cli, GError **error)
{
    static const char *const names[] = {
        [OUTPUT_TABLE] = "table",
        [OUTPUT_CSV] = "csv",
        [OUTPUT_JSON] = "json",
        [OUTPUT_PROMETHEUS] = "prometheus",
    };
    for (cli->format = 0; cli->format <= cli->last_format; cli->format++)
        if (!cli->format_name || g_str_equal(cli->format_name, names[cli->format]))
            return true;
    return fail(error, ERROR_USAGE, "--format: '%s' is not %s", cli->format_name,
                cli->format_choices);
}

static const GOptionEntry *first_entry(const Cli *cli)
{
    return &g_array_index(cli->entries, GOptionEntry, 0);
}

static void print_help(const Cli *cli)
{
    const Command *command = cli->command;
    printf("Usage: rowfs %s %s%s\n\n%s\n\nOptions:\n", command->name, command->arguments,
           strstr(command->arguments, "[OPTION...]") ? "" : " [OPTION...]", command->summary);
    for (const GOptionEntry *entry = first_entry(cli); entry->long_name; entry++) {
        g_autoptr(GString) form = g_string_new(NULL);
        if (entry->short_name)
            g_string_append_printf(form, "-%c, ", entry->short_name);
        g_string_append_printf(form, "--%s", entry->long_name);
        if (entry->arg_description)
            g_string_append_printf(form, " %s", entry->arg_description);
        printf("  %-22s %s\n", form->str, entry->description);
    }

    g_auto(GStrv) examples = g_strsplit(command->example, "\n", -1);
    puts("\nExample:");
    for (char **example = examples; *example; example++)
        printf("  %s\n", *example);
    printf("\nSee 'man rowfs-%s' for more.\n", command->name);
}

static bool fail_unknown_option(const Cli *cli, const char *argument, GError **error)
{
    /* The option's value is left out of the message, because it may be a secret. */
    g_autofree char *option = g_strndup(argument, strcspn(argument, "="));
    Suggestion suggestion = {.typed = option + strspn(option, "-")};
    for (const GOptionEntry *entry = first_entry(cli); entry->long_name; entry++)
        suggestion_consider(&suggestion, entry->long_name);

    if (suggestion.best)
        return fail(error, ERROR_USAGE, "%s: no such option; did you mean '--%s'?", option,
                    suggestion.best);
    return fail(error, ERROR_USAGE, "%s: no such option; see 'rowfs %s --help'", option,
                cli->command->name);
}

/* SQL that starts with a "--" comment is told from an option by its space or its second line. */
static bool looks_like_option(const char *argument)
{
    return argument[0] == '-' && argument[1] && argument[strcspn(argument, "=\n")] != '\n' &&
           !g_str_has_prefix(argument, "-- ");
}

/* Counts against the command's synopsis, up to its first option or alternative. */
static bool check_count(const Command *command, unsigned count, GError **error)
{
    g_auto(GStrv) words = g_strsplit(command->arguments, " ", -1);
    unsigned least = 0;
    unsigned most = 0;
    for (char **word = words; *word && !strchr("-|", **word); word++) {
        least += **word != '[';
        most += strstr(*word, "...") ? MAX(count, 1) : 1;
    }
    return (least <= count && count <= most) ||
           fail(error, ERROR_USAGE, "too %s arguments; usage: rowfs %s %s",
                count < least ? "few" : "many", command->name, command->arguments);
}

/* GLib leaves unknown options among the arguments, and "--" too if a dash follows it. */
static bool check_arguments(const Cli *cli, char **arguments, GError **error)
{
    for (char **argument = arguments; *argument; argument++) {
        if (g_str_equal(*argument, "--")) {
            g_free(*argument);
            memmove(argument, argument + 1, (g_strv_length(argument + 1) + 1) * sizeof *argument);
            break;
        }
        if (looks_like_option(*argument))
            return fail_unknown_option(cli, *argument, error);
    }

    return check_count(cli->command, g_strv_length(arguments), error);
}

char **cli_parse(Cli *cli, char **argv, GError **error)
{
    cli_add_options(
        cli,
        (GOptionEntry[]){{"help", 'h', 0, G_OPTION_ARG_NONE, &cli->help, "Show this help"}, {0}});
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, false);
    g_option_context_set_ignore_unknown_options(context, true);
    g_option_context_add_main_entries(context, first_entry(cli), NULL);

    cli->argv = g_strdupv(argv);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse_strv(context, &cli->argv, &cause)) {
        fail(error, ERROR_USAGE, "%s; see 'rowfs %s --help'", cause->message, cli->command->name);
        return NULL;
    }
    if (cli->help) {
        print_help(cli);
        exit(flush_output(NULL) ? EXIT_SUCCESS : EXIT_FAILURE);
    }

    char **arguments = cli->argv + 1;
    bool valid = check_arguments(cli, arguments, error) && parse_format(cli, error) &&
                 parse_merge_options(cli, error) &&
                 (!cli->reads || parse_reader_options(cli, error));
    return valid ? arguments : NULL;
}
