/* merge_report.h - collects the rows that a merge cannot settle by itself, and tells the user about
 * them. Threads: one at a time. */
#pragma once

#include "write/pairing.h"
#include "write/writer.h"

typedef enum {
    PROBLEM_CONFLICT,     /* the source and SQL changed one cell differently */
    PROBLEM_GONE,         /* the source no longer has an edited row, or an annotated row's object */
    PROBLEM_UNIDENTIFIED, /* it may still have the row, but which one is not certain */
    PROBLEM_ERASED,       /* a deleted row may come back, since format 1 kept nothing of it */
    PROBLEM_COUNT,
} Problem;

typedef struct {
    MergeOptions options;
    uint64_t counts[PROBLEM_COUNT];
    uint64_t
        departed; /* rows that left an object, with added columns or views; this needs no option */
    GString *lines; /* about the first few that the options do not settle */
} MergeReport;

/* `column` is that of a conflict in a cell. A conflict with none is over a key: SQL inserted the
 * row, and the input `row->first_input` now brings another with the same. */
bool merge_report_add(MergeReport *report, Catalog *catalog, Problem problem, const OldRow *row,
                      const char *column, GError **error);

/* Fails unless the options have settled every problem. Else it says what they did. */
bool merge_report_finish(const MergeReport *report, const char *table, GError **error);
