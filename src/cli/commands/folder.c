/* folder.c - `rowfs folder`, which defines or removes a directory tree that a query fills. */
#include "cli/indexing.h"
#include "cli/open_catalog.h"
#include "write/writer.h"

static bool run(const Command *command, char **argv, GError **error)
{
    g_autofree char *query = NULL;
    g_auto(GStrv) paths = NULL;
    g_autofree char *ext = NULL;
    gboolean removes = false;
    const GOptionEntry entries[] = {
        {"query", 0, 0, G_OPTION_ARG_STRING, &query, "The SELECT whose rows become files", "SQL"},
        {"path", 0, 0, G_OPTION_ARG_STRING_ARRAY, &paths,
         "Name each row's file; repeat as COLUMN=TEMPLATE for more", "TEMPLATE"},
        {"ext", 0, 0, G_OPTION_ARG_STRING, &ext, "What {ext} stands for, such as .jpg", "EXT"},
        {"remove", 0, 0, G_OPTION_ARG_NONE, &removes, "Remove the folder instead", NULL},
        {0},
    };
    g_autoptr(Cli) cli = cli_new(command, entries);
    char **arguments = cli_parse(cli, argv, error);
    if (!arguments)
        return false;
    if (removes && (query || paths || ext))
        return fail(error, ERROR_USAGE, "--remove takes no other option");
    if (!removes && (!query || !paths))
        return fail(error, ERROR_USAGE, "%s is missing; usage: rowfs %s %s",
                    query ? "--path" : "--query", command->name, command->arguments);

    g_autofree char *catalog = locate_existing_catalog(arguments[0], error);
    g_autoptr(Writer) writer = catalog ? writer_begin(catalog, command->name, error) : NULL;
    WriteSummary summary;
    if (!writer ||
        !(removes ? writer_remove_folder(writer, arguments[1], error)
                  : writer_set_folder(writer, arguments[1], query, paths, ext, error)) ||
        !writer_commit(writer, &summary, error))
        return false;
    report_missing_classes(catalog, arguments[1]);
    return true;
}

const Command command_folder = {
    .name = "folder",
    .arguments = "CATALOG NAME --query SQL --path TEMPLATE...",
    .summary = "Make a directory tree from a query",
    .run = run,
    .example = "rowfs folder data.rowfs cats --query \"SELECT * FROM train WHERE label = 3\" \\\n"
               "    --path '{_rowid}{ext}' --path 'caption={_rowid}.txt'",
};
