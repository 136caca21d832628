#include "cli/indexing.h"

#include "catalog/tree/class_check.h"
#include "cli/open_catalog.h"

#include <inttypes.h>

Indexing *indexing_start(const char *argument, const ReaderOptions *options, GError **error)
{
    char *catalog = locate_catalog(argument, NULL, error);
    if (!catalog)
        return NULL;

    ProgressBar *bar = progress_bar_new("indexing");
    Indexer indexer = {
        .reader = reader_new(options),
        .cache_directory = options->cache.directory,
        .progress = progress_bar_progress(bar),
    };
    return g_memdup2(&(Indexing){catalog, indexer, bar}, sizeof(Indexing));
}

void indexing_free(Indexing *indexing)
{
    reader_free(indexing->indexer.reader);
    progress_bar_free(indexing->bar);
    g_free(indexing->catalog);
    g_free(indexing);
}

void report_missing_classes(const char *catalog_path, const char *tree)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Catalog) catalog = catalog_open(catalog_path, &error);
    if (!catalog || !class_check_report(catalog, tree, &error))
        g_message("could not check that each split has all classes: %s", error->message);
}

void report_summary(const char *subject, const WriteSummary *summary)
{
    if (summary->commit == 0) {
        g_message("%s: already up to date", subject);
        return;
    }
    g_autoptr(GString) changes = g_string_new(NULL);
    g_string_printf(changes, "%" PRIu64 " %s added", summary->inserted,
                    summary->inserted == 1 ? "row" : "rows");
    if (summary->updated > 0)
        g_string_append_printf(changes, ", %" PRIu64 " updated", summary->updated);
    if (summary->deleted > 0)
        g_string_append_printf(changes, ", %" PRIu64 " removed", summary->deleted);
    g_message("%s: %s (commit %" PRId64 ")", subject, changes->str, summary->commit);
}
