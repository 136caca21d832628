/* merge.h - the three-way merge of what a source said, what it says now, and what SQL did.
 * Private to src/write. Threads: one at a time.
 *
 * Whether a row is provably the same depends on all the others. So the new rows are put twice: a
 * survey only notes them, pairing.h pairs them with the old ones, and the second pass stores them.
 */
#pragma once

#include "write/retired.h"
#include "write/stored_row.h"
#include "write/writer.h"

typedef struct Merge Merge;

bool merge_is_surveying(const Merge *merge);

/* Declares all of the table's columns, since an edit may lie in one that the input lacks. */
bool merge_declare(Merge *merge, const InputSpec *input, GError **error);

/* The row with its values in the order of the table's columns. It lasts until the next call. */
const Row *merge_load(Merge *merge, const Row *row);

/* In the survey, these two take the place of storing an input and the loaded row. */
bool merge_survey_input(Merge *merge, GError **error);
bool merge_survey_row(Merge *merge, int64_t identity, bool is_named, bool is_wanted,
                      GError **error);

/* Finds the earlier version of the loaded row, and leaves `earlier` alone if none is proven.
 * `is_deleted` says that the row must be left out. */
bool merge_find_row(Merge *merge, int64_t identity, RetiredRow *earlier, bool *is_deleted,
                    GError **error);

/* Then gives the loaded row the edits of that version, or notes that --where leaves it out. */
bool merge_apply_edits(Merge *merge, GError **error);
bool merge_leave_out(Merge *merge, GError **error);

/* Whether the loaded row has kept an edit in this column. */
bool merge_has_edit(const Merge *merge, guint index);
