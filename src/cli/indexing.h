/* indexing.h - what `add` and `refresh` share: running the job, and saying what it did. */
#pragma once

#include "cli/cli.h"
#include "cli/progress_bar.h"
#include "ops/index/indexer.h"
#include "write/writer.h"

typedef struct {
    char *catalog; /* its path */
    Indexer indexer;
    ProgressBar *bar;
} Indexing;

/* `argument` is a catalog or a mount point. A progress bar shows until the job is freed. */
Indexing *indexing_start(const char *argument, const ReaderOptions *options, GError **error);

void indexing_free(Indexing *indexing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Indexing, indexing_free)

/* Warns of splits that lack a class, in one table or folder, or in all where `tree` is NULL. */
void report_missing_classes(const char *catalog_path, const char *tree);

/* Tells the user how many rows changed. `subject` is the table or catalog that was written to. */
void report_summary(const char *subject, const WriteSummary *summary);
