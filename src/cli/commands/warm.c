/* warm.c - `rowfs warm`, which fetches a mount's files into the cache. */
#include "cli/cli.h"
#include "cli/progress_bar.h"
#include "mount/control_client.h"

/* Warms the first path, and with it those that follow in the same mount. Returns how many. */
static size_t warm_some(char *const *paths, Progress *progress, GError **error)
{
    g_autoptr(Control) control = control_open(paths[0], error);
    if (!control)
        return 0;

    uint64_t entries[CONTROL_MAX_ENTRIES] = {control_entry(control)};
    size_t count = 1;
    while (count < CONTROL_MAX_ENTRIES && paths[count] &&
           (entries[count] = control_find(control, paths[count])))
        count++;
    if (control_warm(control, entries, count, progress, error))
        return count;
    g_prefix_error(error, "%s: ", count == 1 ? paths[0] : control_mountpoint(control));
    return 0;
}

static bool run(const Command *command, char **argv, GError **error)
{
    g_autoptr(Cli) cli = cli_new(command, NULL);
    char **paths = cli_parse(cli, argv, error);
    if (!paths)
        return false;

    g_autoptr(ProgressBar) bar = progress_bar_new("warming");
    for (size_t count; *paths; paths += count) {
        count = warm_some(paths, progress_bar_progress(bar), error);
        if (count == 0)
            return false;
    }
    return true;
}

const Command command_warm = {
    .name = "warm",
    .arguments = "MOUNTED-PATH...",
    .summary = "Fetch files or directories of a mount into the cache",
    .run = run,
    .example = "rowfs warm mnt/train",
};
