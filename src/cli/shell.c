#include "cli/shell.h"

#include "base/io.h"

#include <editline/readline.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>

#define HISTORY_LINES 1000

/* Loads the history and returns its path. Only the owner may read it: queries may be private. */
static char *open_history(void)
{
    g_autofree char *directory = g_build_filename(g_get_user_state_dir(), "rowfs", NULL);
    char *path = g_build_filename(directory, "sql-history", NULL);
    g_mkdir_with_parents(directory, 0700);
    g_auto(Fd) made = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    using_history();
    stifle_history(HISTORY_LINES);
    read_history(path);
    return path;
}

/* A line is left out of the history if it has a URL with a login or query, which may be secret. */
static void remember(const char *line, const char *history)
{
    if (!*line || g_regex_match_simple("://[^']*[@?]", line, G_REGEX_RAW, 0))
        return;
    add_history(line);
    write_history(history);
}

static volatile sig_atomic_t is_cancelled;

static void cancel(int)
{
    is_cancelled = true;
}

/* NULL at the end of the input. Ctrl-C ends the line, not the process and its transaction. */
static char *read_line(const char *prompt)
{
    struct sigaction usual;
    is_cancelled = false;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = cancel}, &usual);
    char *line = readline(prompt);
    sigaction(SIGINT, &usual, NULL);
    if (!line)
        puts("");
    return line;
}

/* Recognises commands such as ".tables" and "quit", which would otherwise wait for a semicolon. */
static bool is_foreign_command(const char *line)
{
    return g_regex_match_simple("^\\s*([.\\\\]|(exit|quit|help)\\b)", line,
                                G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

void shell_run(Engine *engine)
{
    setlocale(LC_CTYPE, "");
    rl_inhibit_completion = true;
    g_autofree char *history = open_history();
    g_autoptr(GString) script = g_string_new(NULL);
    for (bool more = true; more;) {
        const char *first = engine_is_in_transaction(engine) ? "rowfs*> " : "rowfs> ";
        g_autofree char *line = read_line(script->len > 0 ? "  ...> " : first);
        if (is_cancelled) {
            g_string_truncate(script, 0);
            continue;
        }
        more = line != NULL;
        if (more && script->len == 0 && is_foreign_command(line)) {
            g_message("this shell takes only SQL; Ctrl-D ends it, and 'rowfs info' lists tables");
            continue;
        }
        if (more) {
            remember(line, history);
            g_string_append_c(g_string_append(script, line), '\n');
        }
        if (more && !sqlite3_complete(script->str) && script->str[strspn(script->str, " \t\n")])
            continue;
        g_autoptr(GError) error = NULL;
        if (!engine_run(engine, script->str, &error))
            g_message("%s", error->message);
        g_string_truncate(script, 0);
    }
}
