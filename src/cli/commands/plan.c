/* plan.c - `rowfs plan`, which sends a mount the paths that will be read next. */
#include "cli/cli.h"
#include "mount/control_client.h"
#include "mount/mountpoint.h"

#include <stdio.h>

typedef struct {
    Control *control;
    const char *name;
    char *prefix; /* the mount point, as the last absolute path spelt it */
    GString *lines;
    uint64_t outside;
} Sender;

static void sender_clear(Sender *sender)
{
    g_free(sender->prefix);
    g_string_free(sender->lines, true);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sender, sender_clear)

/* The leading part of an absolute path that resolves to the mount point, perhaps by links. */
static char *find_prefix(const Control *control, const char *path)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        g_autofree char *prefix = g_strndup(path, slash - path);
        g_autofree char *real = real_path(prefix);
        if (g_str_equal(real, control_mountpoint(control)))
            return g_steal_pointer(&prefix);
    }
    return NULL;
}

/* NULL if the line's path is not below the mount point. */
static const char *make_relative(Sender *sender, const char *line)
{
    if (line[0] != '/')
        return line;
    if (!path_is_within(line, sender->prefix)) {
        char *prefix = find_prefix(sender->control, line);
        if (!prefix)
            return NULL;
        g_free(sender->prefix);
        sender->prefix = prefix;
    }
    line += strlen(sender->prefix);
    return line + strspn(line, "/");
}

static bool flush(Sender *sender, GError **error)
{
    GString *lines = sender->lines;
    bool sent = control_plan_append(sender->control, sender->name, lines->str, lines->len, error);
    g_string_truncate(lines, 0);
    return sent;
}

static bool send_line(Sender *sender, const char *line, GError **error)
{
    const char *relative = make_relative(sender, line);
    size_t size = relative ? strlen(relative) + 1 : 0;
    if (size == 0 || size > CONTROL_TEXT_SIZE) {
        sender->outside++;
        return true;
    }
    if (sender->lines->len + size > CONTROL_TEXT_SIZE && !flush(sender, error))
        return false;
    g_string_append_c(g_string_append(sender->lines, relative), '\n');
    return true;
}

static bool send_input(Sender *sender, GError **error)
{
    g_autofree char *line = NULL;
    size_t capacity = 0;
    for (ssize_t size; (size = getline(&line, &capacity, stdin)) > 0;) {
        while (size > 0 && (line[size - 1] == '\n' || line[size - 1] == '\r'))
            line[--size] = '\0';
        if (size > 0 && !send_line(sender, line, error))
            return false;
    }
    return ferror(stdin) ? fail_errno(error, "standard input") : flush(sender, error);
}

static bool run(const Command *command, char **argv, GError **error)
{
    g_autofree char *name = NULL;
    const GOptionEntry entries[] = {
        {"name", 0, 0, G_OPTION_ARG_STRING, &name,
         "Replace only the plan of this name; others run beside it", "NAME"},
        {0},
    };
    g_autoptr(Cli) cli = cli_new(command, entries);
    char **arguments = cli_parse(cli, argv, error);
    g_autoptr(Control) control = arguments ? control_open(arguments[0], error) : NULL;
    if (!control)
        return false;
    const char *point = control_mountpoint(control);
    if (control_entry(control) != control_root(control))
        return fail(error, ERROR_INVALID, "%s: is not a mount point; %s is", arguments[0], point);

    g_auto(Sender) sender = {control, name ? name : "default", g_strdup(point), g_string_new(NULL)};
    if (!control_plan_begin(control, sender.name, error) || !send_input(&sender, error))
        return false;
    if (sender.outside > 0)
        g_message("%" G_GUINT64_FORMAT
                  " of the paths are not below %s, or too long, and were left out",
                  sender.outside, point);
    return true;
}

const Command command_plan = {
    .name = "plan",
    .arguments = "MOUNTPOINT",
    .summary = "Tell a mount which files will be read next",
    .run = run,
    .example = "rowfs plan mnt --name rank0 < epoch-paths.txt",
};
