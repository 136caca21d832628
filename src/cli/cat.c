#include "base/io.h"
#include "cli/cli.h"
#include "cli/session.h"
#include "ops/relay.h"

static bool print_part(void *data G_GNUC_UNUSED, const RelayPart *part, GError **error)
{
    const char *path = part->item;
    if (part->error)
        return fail(error, part->error->code, "%s: %s", path, part->error->message);
    return write_all(STDOUT_FILENO, part->bytes, part->count) ||
           fail_errno(error, "standard output");
}

/* All are looked up first, so that a mistyped path leaves no part of the output behind. */
static GArray *find_files(Session *session, char **paths, GError **error)
{
    g_autoptr(GArray) files = g_array_new(false, false, sizeof(Entry));
    for (; *paths; paths++) {
        Entry file;
        if (!session_find_file(session, *paths, &file, error))
            return NULL;
        g_array_append_val(files, file);
    }
    return g_steal_pointer(&files);
}

static bool print_files(Session *session, char **paths, uint64_t offset, uint64_t length,
                        GError **error)
{
    g_autoptr(GArray) files = find_files(session, paths, error);
    BlobReader *blobs = files ? session_blobs(session, (Guessing){0}, error) : NULL;
    if (!blobs)
        return false;

    g_autoptr(Relay) relay = relay_new(session->reader, blobs, print_part, NULL, NULL);
    for (unsigned i = 0; i < files->len; i++) {
        const Entry *file = &g_array_index(files, Entry, i);
        g_auto(Blob) blob = {0};
        if (!blob_get(session->catalog, file->blob, &blob, error))
            return false;
        uint64_t start = MIN(offset, blob.descriptor.length);
        uint64_t count = MIN(length, blob.descriptor.length - start);
        if (!relay_add(relay, paths[i], &blob, start, count, error))
            return false;
    }
    return relay_finish(relay, error);
}

static bool run(const Command *command, char **argv, GError **error)
{
    g_autofree char *offset_text = NULL;
    g_autofree char *length_text = NULL;
    const GOptionEntry entries[] = {
        {"offset", 0, 0, G_OPTION_ARG_STRING, &offset_text, "Skip this many bytes of each file",
         "SIZE"},
        {"length", 0, 0, G_OPTION_ARG_STRING, &length_text,
         "Print at most this many bytes of each file", "SIZE"},
        {0},
    };
    g_autoptr(Cli) cli = cli_new(command, entries);
    char *const *at = cli_at_option(cli);
    const ReaderOptions *reader_options = cli_reader_options(cli);
    char **arguments = cli_parse(cli, argv, error);
    uint64_t offset = 0;
    uint64_t length = UINT64_MAX;
    if (!arguments || (offset_text && !parse_size("--offset", offset_text, &offset, error)) ||
        (length_text && !parse_size("--length", length_text, &length, error)))
        return false;

    g_autoptr(Session) session = session_open(arguments[0], *at, reader_options, error);
    return session && print_files(session, arguments + 1, offset, length, error);
}

const Command command_cat = {
    .name = "cat",
    .arguments = "CATALOG PATH...",
    .summary = "Print files of a catalog, with no mount",
    .min_arguments = 2,
    .max_arguments = -1,
    .run = run,
    .example = "rowfs cat data.rowfs photos/42.jpg > 42.jpg\n"
               "rowfs cat data.rowfs videos/7.mp4 --offset 1M --length 4096 | xxd",
};
