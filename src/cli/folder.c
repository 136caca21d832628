#include "cli/cli.h"
#include "cli/session.h"
#include "write/writer.h"

static bool run(const Command *command, char **argv, GError **error)
{
    g_autofree char *query = NULL;
    g_auto(GStrv) paths = NULL;
    g_autofree char *ext = NULL;
    const GOptionEntry entries[] = {
        {"query", 0, 0, G_OPTION_ARG_STRING, &query, "The SELECT whose rows become files", "SQL"},
        {"path", 0, 0, G_OPTION_ARG_STRING_ARRAY, &paths,
         "Name each row's file; repeat as COLUMN=TEMPLATE for more", "TEMPLATE"},
        {"ext", 0, 0, G_OPTION_ARG_STRING, &ext, "What {ext} stands for, such as .jpg", "EXT"},
        {0},
    };
    g_autoptr(Cli) cli = cli_new(command, entries);
    char **arguments = cli_parse(cli, argv, error);
    if (!arguments)
        return false;
    if (!query || !paths)
        return fail(error, ERROR_USAGE, "%s is missing; usage: rowfs %s %s",
                    query ? "--path" : "--query", command->name, command->arguments);

    /* Opening it first refuses a missing catalog, which a writer would create. */
    g_autoptr(Session) session = session_open(arguments[0], error);
    if (!session)
        return false;
    g_autofree char *catalog = g_strdup(catalog_path(session->catalog));
    g_clear_pointer(&session, session_close);

    g_autoptr(Writer) writer = writer_begin(catalog, command->name, error);
    WriteSummary summary;
    return writer && writer_set_folder(writer, arguments[1], query, paths, ext, error) &&
           writer_commit(writer, &summary, error);
}

const Command command_folder = {
    .name = "folder",
    .arguments = "CATALOG NAME --query SQL --path TEMPLATE...",
    .summary = "Make a directory tree from a query",
    .min_arguments = 2,
    .max_arguments = 2,
    .run = run,
    .example = "rowfs folder data.rowfs cats --query \"SELECT * FROM train WHERE label = 3\" \\\n"
               "    --path '{_rowid}{ext}' --path 'caption={_rowid}.txt'",
};
