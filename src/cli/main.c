/* main.c - picks the command, and turns its outcome into a message and an exit status.
 * It starts no thread and opens nothing, because `mount` and `run` fork. */
#include "base/io.h"
#include "base/units.h"
#include "cli/caller.h"
#include "cli/cell.h"
#include "cli/cli.h"
#include "cli/progress_bar.h"
#include "cli/suggest.h"
#include "mount/mount_options.h"
#include "store/uri/secrets.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#define EXIT_USAGE 2

static const Command *const commands[] = {
    &command_mount,  &command_unmount, &command_run,   &command_add,    &command_refresh,
    &command_folder, &command_sql,     &command_cat,   &command_export, &command_info,
    &command_warm,   &command_plan,    &command_stats, &command_log,    &command_changes,
    &command_verify, &command_compact, &command_gc,    &command_scan,   &command_publish,
    &command_share,
};

/* Messages quote names from other people's data, so none reaches a terminal as it is. One write
 * keeps the lines of different threads apart. */
static void print_message(const char *, GLogLevelFlags level, const char *message, void *)
{
    if (level & (G_LOG_LEVEL_INFO | G_LOG_LEVEL_DEBUG))
        return;
    g_autoptr(GString) line = g_string_new(progress_bar_eraser());
    g_string_append(line, "rowfs: ");
    append_printable(line, message, strlen(message));
    g_string_append_c(line, '\n');
    write_all(STDERR_FILENO, line->str, line->len);
}

/* Each connection, cache segment and local object takes a descriptor. */
static void raise_open_file_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* Megabyte buffers come and go thousands of times a second. By default each would be mapped
 * afresh, or trimmed away, and then cost a fault for every page. */
static void keep_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, 4 * MIB);
    mallopt(M_TRIM_THRESHOLD, 128 * MIB);
}

/* `ps` shows `argv` itself. Returns the arguments as they were given. */
static GStrv hide_secrets(char **argv)
{
    GStrv given = g_strdupv(argv);
    for (; *argv; argv++)
        secrets_hide(*argv);
    return given;
}

/* A URL that stands where none is expected is quoted whole. */
static void report(const GError *error, char *const *given, char *const *hidden)
{
    g_autoptr(GString) message = g_string_new(error->message);
    for (; *given && *hidden; given++, hidden++)
        if (!g_str_equal(*given, *hidden))
            g_string_replace(message, *given, *hidden, 0);
    g_message("%s", message->str);
}

static void print_overview(FILE *stream)
{
    fputs("Usage: rowfs COMMAND [ARGUMENT...]\n\n"
          "Shows the BLOBs of a table as plain files.\n\n"
          "Commands:\n",
          stream);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(stream, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nExample:\n"
          "  rowfs mount 's3://bucket/shard-{000..127}.tar' mnt\n\n"
          "'rowfs help COMMAND' lists a command's options; 'rowfs --version' gives the version.\n",
          stream);
}

static bool run_command(char **argv, GError **error)
{
    Suggestion suggestion = {.typed = argv[0]};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(argv[0], commands[i]->name))
            return commands[i]->run(commands[i], argv, error);
        suggestion_consider(&suggestion, commands[i]->name);
    }

    if (argv[0][0] == '-')
        return fail(error, ERROR_USAGE, "%s: a command must come first; see 'rowfs --help'",
                    argv[0]);
    if (suggestion.best)
        return fail(error, ERROR_USAGE, "%s: no such command; did you mean '%s'?", argv[0],
                    suggestion.best);
    return fail(error, ERROR_USAGE, "%s: no such command; see 'rowfs --help'", argv[0]);
}

/* For a line of fstab, mount.fuse3 runs `rowfs SOURCE MOUNTPOINT -o OPTIONS`. */
static bool is_from_fstab(char **argv)
{
    return g_strv_length(argv) == 4 && strchr(argv[0], '/') && g_str_equal(argv[2], "-o");
}

static bool run_for_fstab(char **argv, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, command_mount.name, argv[0], argv[1], NULL);
    mount_options_from_fstab(argv[3], builder);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    return run_command(arguments, error);
}

static bool asks_for_help(const char *argument)
{
    return g_strv_contains((const char *[]){"help", "--help", "-h", NULL}, argument);
}

static bool run(char **argv, GError **error)
{
    if (g_str_equal(argv[0], "--version"))
        puts(PACKAGE_STRING);
    else if (is_from_fstab(argv))
        return run_for_fstab(argv, error);
    else if (!asks_for_help(argv[0]))
        return run_command(argv, error);
    else if (argv[1] && !asks_for_help(argv[1]))
        return run_command((char *[]){argv[1], "--help", NULL}, error);
    else
        print_overview(stdout);
    return flush_output(error);
}

int main(int argc, char **argv)
{
    caller_save_state();
    g_auto(GStrv) given = hide_secrets(argv);
    g_log_set_default_handler(print_message, NULL);
    /* `rowfs cat ... | head` ends without a word, even where the caller ignores the signal. */
    signal(SIGPIPE, SIG_DFL);
    raise_open_file_limit();
    keep_freed_memory();
    /* Its statistics would put one lock around every allocation of every connection. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    /* Each connection would begin by touching twenty pages that a small command never uses. */
    sqlite3_config(SQLITE_CONFIG_PAGECACHE, NULL, 0, 0);
    /* Else a sort's runs are 250 of a catalog's large pages, whatever the connection asks for. */
    sqlite3_config(SQLITE_CONFIG_PMASZ, 64U);

    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    g_autoptr(GError) error = NULL;
    /* Parsing rearranges the array. */
    g_autofree char **arguments = g_memdup2(given + 1, argc * sizeof *given);
    if (run(arguments, &error))
        return EXIT_SUCCESS;
    report(error, given, argv);
    return error_is(error, ERROR_USAGE) ? EXIT_USAGE : EXIT_FAILURE;
}
