/* Words the outcome of a merge. */
#include "write/merge_report.h"

#include "catalog/db/schema.h"

#include <inttypes.h>

/* For each kind of problem. */
#define MAX_NAMED_ROWS 5

static bool is_settled(const MergeReport *report, Problem problem)
{
    return problem == PROBLEM_CONFLICT ? report->options.on_conflict != ON_CONFLICT_FAIL
                                       : report->options.drop_unmatched;
}

bool merge_report_add(MergeReport *report, Catalog *catalog, Problem problem, const OldRow *row,
                      const char *column, GError **error)
{
    static const char *const states[] = {
        [ROW_VIEWED] = "is the target of a BLOB_VIEW",
        [ROW_ANNOTATED] = "has values in added columns",
        [ROW_EDITED] = "was edited",
        [ROW_DELETED] = "was deleted",
        [ROW_ABSENT] = "was deleted",
    };
    if (++report->counts[problem] > MAX_NAMED_ROWS || is_settled(report, problem))
        return true;

    g_auto(Query) source =
        query_start(catalog, "SELECT " ROW_SOURCE " FROM (SELECT ?2 AS first_input) r",
                    ARGS(arg_int(row->first_input)));
    g_autofree char *uri = query_next(&source) ? query_string(&source, 0) : g_strdup("");
    GString *lines = report->lines;
    g_string_append_printf(lines, " _rowid %" PRId64 ": ", row->id);
    if (column)
        g_string_append_printf(lines, "%s was edited, and %s has changed it too", column, uri);
    else if (problem == PROBLEM_CONFLICT)
        g_string_append_printf(lines, "was inserted, and %s now has its key too", uri);
    else if (problem == PROBLEM_ERASED)
        g_string_append(lines, "was deleted and may come back, since an earlier release's gc has "
                               "erased which row it was");
    else
        g_string_append_printf(lines, "came from %s and %s, but %s", uri, states[row->state],
                               problem == PROBLEM_GONE ? "the source no longer has it"
                                                       : "can no longer be identified");
    g_string_append_c(lines, '.');
    return query_ok(&source, error);
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static bool fail_unsettled(const MergeReport *report, const char *table, GError **error)
{
    g_autoptr(GString) text = g_string_new(report->lines->str);
    uint64_t unnamed = 0;
    for (Problem problem = 0; problem < PROBLEM_COUNT; problem++)
        if (!is_settled(report, problem) && report->counts[problem] > MAX_NAMED_ROWS)
            unnamed += report->counts[problem] - MAX_NAMED_ROWS;
    if (unnamed > 0)
        g_string_append_printf(text, " There are %" PRIu64 " more.", unnamed);

    const uint64_t *counts = report->counts;
    if (counts[PROBLEM_CONFLICT] && !is_settled(report, PROBLEM_CONFLICT))
        g_string_append(text, " In a conflict, --on-conflict edits keeps your values, and "
                              "--on-conflict source takes the source's.");
    if ((counts[PROBLEM_GONE] || counts[PROBLEM_UNIDENTIFIED] || counts[PROBLEM_ERASED]) &&
        !report->options.drop_unmatched)
        g_string_append(text, " --drop-unmatched gives up what SQL did to such rows, and takes "
                              "the source as it is.");
    if (counts[PROBLEM_UNIDENTIFIED] && !report->options.drop_unmatched)
        g_string_append(
            text, " If a column identifies the rows, add the source again with all its options and "
                  "--key COLUMN, which loses nothing.");
    return fail(error, ERROR_INVALID,
                "%s: cannot merge the source's changes with those made in SQL, so nothing was "
                "changed:%s",
                table, text->str);
}

bool merge_report_finish(const MergeReport *report, const char *table, GError **error)
{
    if (report->lines->len > 0)
        return fail_unsettled(report, table, error);

    uint64_t conflicts = report->counts[PROBLEM_CONFLICT];
    uint64_t dropped = report->counts[PROBLEM_GONE] + report->counts[PROBLEM_UNIDENTIFIED];
    if (conflicts > 0)
        g_message("%s: %s in %" PRIu64 " conflict%s", table,
                  report->options.on_conflict == ON_CONFLICT_EDITS ? "kept the edits"
                                                                   : "took the source's values",
                  conflicts, plural(conflicts));
    if (dropped > 0)
        g_message("%s: gave up the edits of %" PRIu64 " unmatched row%s", table, dropped,
                  plural(dropped));
    if (report->counts[PROBLEM_ERASED] > 0)
        g_message(
            "%s: rows that were deleted with an earlier release may be back; delete them again",
            table);
    if (report->departed > 0)
        g_message("%s: the source no longer has %" PRIu64
                  " row%s with values in added columns or with views, which are dropped too",
                  table, report->departed, plural(report->departed));
    return true;
}
