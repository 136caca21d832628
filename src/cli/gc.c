#include "cli/cli.h"
#include "cli/session.h"
#include "ops/upkeep.h"

#include <inttypes.h>

static bool run(const Command *command, char **argv, GError **error)
{
    g_autofree char *keep_text = NULL;
    const GOptionEntry entries[] = {
        {"keep", 0, 0, G_OPTION_ARG_STRING, &keep_text,
         "Retain the commits of this long (default: 7d)", "DURATION"},
        {0},
    };
    g_autoptr(Cli) cli = cli_new(command, entries);
    char **arguments = cli_parse(cli, argv, error);
    int64_t keep;
    if (!arguments || !cli_parse_duration("--keep", keep_text ? keep_text : "7d", &keep, error))
        return false;

    g_autofree char *catalog = locate_existing_catalog(arguments[0], error);
    g_autoptr(Store) store = store_new(NULL);
    Collection done;
    if (!catalog || !collect_garbage(store, catalog, keep, &done, error))
        return false;
    g_autofree char *size = g_format_size(done.bytes);
    g_message("%s: freed %s in %" PRIu64 " %s; commits from %" PRId64 " on are retained%s",
              arguments[0], size, done.packs, done.packs == 1 ? "pack" : "packs", done.oldest,
              done.is_held ? ", since a reader is still on that one" : "");
    return true;
}

const Command command_gc = {
    .name = "gc",
    .arguments = "CATALOG",
    .summary = "Free what no retained commit or reader needs",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
    .example = "rowfs gc data.rowfs --keep 12h",
};
