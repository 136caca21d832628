/* gc.c - `rowfs gc`, which frees what no retained commit or reader needs. */
#include "cli/cli.h"
#include "cli/open_catalog.h"
#include "ops/publish/subscribe.h"
#include "ops/upkeep/upkeep.h"

#include <inttypes.h>

static void report(const char *catalog, const Collection *done)
{
    g_autofree char *size = g_format_size(done->bytes);
    if (done->oldest)
        g_message("%s: freed %s in %" PRIu64 " %s; commits from %" PRId64 " on are retained%s",
                  catalog, size, done->packs, done->packs == 1 ? "pack" : "packs", done->oldest,
                  done->is_held ? ", since a reader is still on that one" : "");
    if (done->copies > 0)
        g_message("%s: deleted %" PRIu64 " %s that publications no longer need", catalog,
                  done->copies, done->copies == 1 ? "object" : "objects");
    if (done->shared > 0 || !done->oldest)
        g_message("%s: deleted %" PRIu64 " shared %s whose URLs have expired", catalog,
                  done->shared, done->shared == 1 ? "object" : "objects");
}

static bool run(const Command *command, char **argv, GError **error)
{
    g_autofree char *keep_text = NULL;
    const GOptionEntry entries[] = {
        {"keep", 0, 0, G_OPTION_ARG_STRING, &keep_text,
         "Retain the commits that are this recent (default: 7d)", "DURATION"},
        {0},
    };
    g_autoptr(Cli) cli = cli_new(command, entries);
    const ReaderOptions *options = cli_reader_options(cli);
    char **arguments = cli_parse(cli, argv, error);
    int64_t keep;
    if (!arguments || !cli_parse_duration("--keep", keep_text ? keep_text : "7d", &keep, error))
        return false;

    g_autofree char *catalog = locate_for_reading(arguments[0], options, NULL, error);
    g_autoptr(Store) store = store_new(options->allow);
    Collection done;
    if (!catalog || !collect_garbage(store, catalog, options->cache.directory, keep, &done, error))
        return false;
    report(subscribe_takes(arguments[0]) ? "the publication" : arguments[0], &done);
    return true;
}

const Command command_gc = {
    .name = "gc",
    .arguments = "CATALOG",
    .summary = "Free what no retained commit or reader needs",
    .run = run,
    .example = "rowfs gc data.rowfs --keep 12h",
};
