/* unmount.c - `rowfs unmount`, which ends a mount. */
#include "cli/cli.h"
#include "mount/mountpoint.h"

static bool run(const Command *command, char **argv, GError **error)
{
    g_autoptr(Cli) cli = cli_new(command, NULL);
    char **arguments = cli_parse(cli, argv, error);
    return arguments && mountpoint_unmount(arguments[0], error);
}

const Command command_unmount = {
    .name = "unmount",
    .arguments = "MOUNTPOINT",
    .summary = "End a mount, live or dead",
    .run = run,
    .example = "rowfs unmount mnt",
};
