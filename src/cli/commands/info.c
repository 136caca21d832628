/* info.c - `rowfs info`, which describes a catalog, or one file of it. */
#include "cli/commands/info.h"

#include "cli/cli.h"
#include "cli/open_catalog.h"
#include "mount/control_client.h"

#include <sys/stat.h>

static bool describe_mounted_file(Control *control, const char *path, OutputFormat format,
                                  GError **error)
{
    const char *catalog_file = control_catalog(control, error);
    g_autoptr(Catalog) catalog = catalog_file ? catalog_open(catalog_file, error) : NULL;
    Entry file;
    if (!catalog || !tree_get(catalog, control_entry(control), &file, error))
        return false;
    if (file.id == 0)
        return fail(error, ERROR_NOT_FOUND,
                    "%s: is not a file of the newest commit, which is all that info describes",
                    path);
    if (!S_ISREG(file.mode))
        return fail(error, ERROR_INVALID, "%s: is a directory; name a file, or the mount point",
                    path);
    return print_file_info(catalog, &file, format, error);
}

static bool run(const Command *command, char **argv, GError **error)
{
    g_autoptr(Cli) cli = cli_new(command, NULL);
    const OutputFormat *format = cli_format_option(cli);
    const ReaderOptions *reader = cli_reader_options(cli);
    char **arguments = cli_parse(cli, argv, error);
    if (!arguments)
        return false;

    const char *path = arguments[1];
    g_autoptr(Control) control = path ? NULL : control_open(arguments[0], NULL);
    if (control && control_entry(control) != control_root(control))
        return describe_mounted_file(control, arguments[0], *format, error);

    g_autoptr(Session) session = session_open(arguments[0], NULL, reader, error);
    if (!session)
        return false;
    if (!path)
        return print_catalog_info(session->catalog, *format, error);
    Entry file;
    return session_find_file(session, path, &file, error) &&
           print_file_info(session->catalog, &file, *format, error);
}

const Command command_info = {
    .name = "info",
    .arguments = "CATALOG [PATH] | MOUNTED-PATH",
    .summary = "Describe a catalog, or the row and bytes behind a file",
    .run = run,
    .example = "rowfs info data.rowfs\n"
               "rowfs info mnt/photos/42.jpg --format json",
};
