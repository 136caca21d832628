/* share.c - `rowfs share`, which prints presigned URLs for files. */
#include "ops/publish/share.h"

#include "base/units.h"
#include "cli/cli.h"
#include "cli/open_catalog.h"

#include <stdio.h>

static GArray *find_blobs(Session *session, char **paths, GError **error)
{
    g_autoptr(GArray) shares = share_array_new();
    for (; *paths; paths++) {
        Entry file;
        Share share = {*paths};
        if (!session_find_file(session, *paths, &file, error) ||
            !blob_get(session->catalog, file.blob, &share.blob, error))
            return NULL;
        g_array_append_val(shares, share);
    }
    return g_steal_pointer(&shares);
}

static bool print_urls(Session *session, char **paths, const ShareOptions *options, GError **error)
{
    g_autoptr(GArray) shares = find_blobs(session, paths, error);
    g_autoptr(Sharer) sharer =
        shares ? sharer_new(session_reader(session), session->catalog, error) : NULL;
    if (!sharer || !sharer_share(sharer, options, shares, error))
        return false;
    for (guint i = 0; i < shares->len; i++)
        puts(g_array_index(shares, Share, i).url);
    return flush_output(error);
}

static bool run(const Command *command, char **argv, GError **error)
{
    g_autofree char *expires = NULL;
    g_autofree char *to = NULL;
    g_autofree char *type = NULL;
    g_autofree char *ext = NULL;
    const GOptionEntry entries[] = {
        {"expires", 0, 0, G_OPTION_ARG_STRING, &expires,
         "How long the URL works, up to 7d (default: 5m)", "DURATION"},
        {"to", 0, 0, G_OPTION_ARG_STRING, &to,
         "Where the object is made (default: the table's storage prefix)", "URI"},
        {"type", 0, 0, G_OPTION_ARG_STRING, &type,
         "Its media type (default: application/octet-stream)", "TYPE"},
        {"ext", 0, 0, G_OPTION_ARG_STRING, &ext, "An extension for its name, such as .jpg", "EXT"},
        {0},
    };
    g_autoptr(Cli) cli = cli_new(command, entries);
    char *const *at = cli_at_option(cli);
    const ReaderOptions *reader_options = cli_reader_options(cli);
    char **arguments = cli_parse(cli, argv, error);
    int64_t lasts;
    if (!arguments || !cli_parse_duration("--expires", expires ? expires : "5m", &lasts, error))
        return false;

    ShareOptions options = {lasts / SECOND, .to = to, .type = type, .ext = ext};
    g_autoptr(Session) session = session_open(arguments[0], *at, reader_options, error);
    return session && print_urls(session, arguments + 1, &options, error);
}

const Command command_share = {
    .name = "share",
    .arguments = "CATALOG PATH...",
    .summary = "Print a presigned URL for each file",
    .run = run,
    .example = "rowfs share data.rowfs photos/42.jpg --expires 1h\n"
               "rowfs share data.rowfs photos/{1..99}.jpg --to s3://bucket/out --type image/jpeg",
};
