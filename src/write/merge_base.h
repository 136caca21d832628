/* merge_base.h - remembers what a source said wherever SQL has since changed or deleted its rows.
 * That is the base of the three-way merge in merge.h. It is kept as digests, apart from the
 * history, so it outlasts gc and holds no deleted value. Threads: one at a time. */
#pragma once

#include "write/stored_row.h"

uint64_t cell_digest(int64_t column, const Value *value);

/* Whether a cell with the same digest has the same value. Blobs of one size may still differ. */
static inline bool cell_digest_is_exact(const Value *value)
{
    return value->type != VALUE_NULL || value->blob_count == 0;
}

/* Notes that SQL changes a cell, whose digest was `before`, in a row that came from a source. A
 * cell that gets the source's value back no longer counts as edited. */
bool merge_base_note_edit(const ColumnSet *columns, int64_t row, guint index, uint64_t before,
                          const Value *after, GError **error);

/* What the source said in one cell. */
typedef struct {
    uint64_t digest;
    bool is_edited;
} BaseCell;

/* Fills `cells`, an array of BaseCell, for each column of the row that `stored` has just read. */
bool merge_base_read(const ColumnSet *columns, int64_t row, const StoredRow *stored, GArray *cells,
                     GError **error);

/* Records what the source now says in a cell that stays edited. */
bool merge_base_set_cell(const ColumnSet *columns, int64_t row, guint index, uint64_t digest,
                         GError **error);

bool merge_base_forget_cell(const ColumnSet *columns, int64_t row, guint index, GError **error);

/* Records that a row is deleted, with `cells` as its source has them, in place of all else that was
 * known of it. */
bool merge_base_note_deletion(const ColumnSet *columns, RowMarks row, const GArray *cells,
                              GError **error);

/* Keeps the deletion of a row that its source no longer has, in case that row comes back. */
bool merge_base_note_absence(const ColumnSet *columns, int64_t row, GError **error);

bool merge_base_forget_row(const ColumnSet *columns, int64_t row, GError **error);

bool merge_base_forget_table(Catalog *catalog, int64_t table, GError **error);
