/* cat.c - `rowfs cat`, which prints files of a catalog without a mount. */
#include "base/units.h"
#include "catalog/db/query.h"
#include "cli/cli.h"
#include "cli/open_catalog.h"
#include "cli/printer.h"
#include "ops/export/ordered_reader.h"

#include <stdio.h>

/* Blobs are looked up this many at a time; fewer if they are large, as they may be inline. */
#define BATCH 256
#define BATCH_BYTES (16 * MIB)

static bool print_part(void *, const OrderedPart *part, GError **error)
{
    const char *path = part->item;
    if (part->error)
        return fail(error, part->error->code, "%s: %s", path, part->error->message);
    return fwrite(part->bytes, 1, part->count, stdout) == part->count ||
           fail_errno(error, "standard output");
}

/* All paths are looked up first, so that a mistyped one leaves no partial output. The lookups here
 * and in find_batch() share a transaction, because starting one costs more than a lookup. */
static GArray *find_files(Session *session, char **paths, GError **error)
{
    if (!query_run(session->catalog, "BEGIN", NULL, error))
        return NULL;
    GArray *files =
        session_find_files(session, (const char *const *)paths, g_strv_length(paths), error);
    query_run(session->catalog, "ROLLBACK", NULL, NULL);
    return files;
}

static GArray *find_batch(Catalog *catalog, const GArray *files, guint first, GError **error)
{
    g_autoptr(GArray) batch = blob_array_new();
    bool found = query_run(catalog, "BEGIN", NULL, error);
    uint64_t bytes = 0;
    for (guint i = first; found && i < MIN(files->len, first + BATCH) && bytes < BATCH_BYTES; i++) {
        Blob blob = {};
        found = blob_get(catalog, g_array_index(files, Entry, i).blob, &blob, error);
        bytes += blob.descriptor.length;
        g_array_append_val(batch, blob);
    }
    query_run(catalog, "ROLLBACK", NULL, NULL);
    return found ? g_steal_pointer(&batch) : NULL;
}

static bool print_files(Session *session, char **paths, uint64_t offset, uint64_t length,
                        GError **error)
{
    g_autoptr(GArray) files = find_files(session, paths, error);
    BlobReader *blobs = files ? session_blobs(session, (Guessing){}, error) : NULL;
    if (!blobs)
        return false;

    static char buffer[128 * KIB];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    g_autoptr(OrderedReader) ordered =
        ordered_reader_new(session->reader, blobs, print_part, NULL, NULL);
    for (guint done = 0; done < files->len;) {
        g_autoptr(GArray) batch = find_batch(session->catalog, files, done, error);
        if (!batch)
            return false;
        for (guint i = 0; i < batch->len; i++) {
            const Blob *blob = &g_array_index(batch, Blob, i);
            uint64_t start = MIN(offset, blob->descriptor.length);
            uint64_t count = MIN(length, blob->descriptor.length - start);
            if (!ordered_reader_add(ordered, paths[done++], blob, start, count, error))
                return false;
        }
    }
    return ordered_reader_finish(ordered, error) && flush_output(error);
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
    .run = run,
    .example = "rowfs cat data.rowfs photos/42.jpg > 42.jpg\n"
               "rowfs cat data.rowfs videos/7.mp4 --offset 1M --length 4096 | xxd",
};
