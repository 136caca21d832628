/* indexing.h - what `add` and `refresh` share: running the job, and saying what it did. */
#pragma once

#include "cli/cli.h"
#include "ops/add.h"

typedef struct {
    Indexer indexer;
    ProgressBar *bar;
} Indexing;

/* Opens the cache, and shows a progress bar until the job is cleared. */
Indexing indexing_start(const ReaderOptions *options);

void indexing_clear(Indexing *indexing);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Indexing, indexing_clear)

/* `subject` is the table or catalog that was written to. */
void report_summary(const char *subject, const WriteSummary *summary);
