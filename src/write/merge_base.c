/* The statements on rowfs_edited_cells and rowfs_deleted_rows. */
#include "write/merge_base.h"

#include "catalog/db/digest.h"
#include "write/cells.h"

#define THE_CELL "WHERE tab = ?2 AND row = ?3 AND col = ?4"

uint64_t cell_digest(int64_t column, const Value *value)
{
    if (value->type != VALUE_NULL)
        return digest_of_value(column, ARGS(arg_of_value(value)));
    uint64_t sum = 0;
    for (size_t i = 0; i < value->blob_count; i++)
        sum += digest_of_blob(column, value->blobs[i].key, value->blobs[i].descriptor.length);
    return sum;
}

static int64_t id_at(const ColumnSet *columns, guint index)
{
    return column_set_at(columns, index)->column.id;
}

/* Runs a statement that takes the table, the row, the column and a digest. */
static bool run_on_cell(const ColumnSet *columns, const char *sql, int64_t row, guint index,
                        uint64_t digest, GError **error)
{
    return query_run(columns->catalog, sql,
                     ARGS(arg_int(columns->table), arg_int(row), arg_int(id_at(columns, index)),
                          arg_int((int64_t)digest)),
                     error);
}

bool merge_base_note_edit(const ColumnSet *columns, int64_t row, guint index, uint64_t before,
                          const Value *after, GError **error)
{
    if (!run_on_cell(columns, "INSERT OR IGNORE INTO rowfs_edited_cells VALUES (?2, ?3, ?4, ?5)",
                     row, index, before, error))
        return false;
    bool is_first_edit = query_count_changes(columns->catalog) > 0;
    return is_first_edit || !cell_digest_is_exact(after) ||
           run_on_cell(columns, "DELETE FROM rowfs_edited_cells " THE_CELL " AND digest = ?5", row,
                       index, cell_digest(id_at(columns, index), after), error);
}

bool merge_base_read(const ColumnSet *columns, int64_t row, const StoredRow *stored, GArray *cells,
                     GError **error)
{
    g_auto(Query) edits =
        query_start(columns->catalog,
                    "SELECT col, digest FROM rowfs_edited_cells WHERE tab = ?2 AND row = ?3 "
                    "ORDER BY col",
                    ARGS(arg_int(columns->table), arg_int(row)));
    g_array_set_size(cells, 0);
    bool has_edit = query_next(&edits);

    /* Columns are in the order of their ids. */
    for (guint i = 0; i < columns->all->len; i++) {
        BaseCell cell = {.is_edited = has_edit && query_int(&edits, 0) == id_at(columns, i)};
        cell.digest = cell.is_edited ? (uint64_t)query_int(&edits, 1)
                                     : cell_digest(id_at(columns, i), &stored->values[i]);
        g_array_append_val(cells, cell);
        if (cell.is_edited)
            has_edit = query_next(&edits);
    }
    return query_ok(&edits, error);
}

bool merge_base_set_cell(const ColumnSet *columns, int64_t row, guint index, uint64_t digest,
                         GError **error)
{
    return run_on_cell(columns, "REPLACE INTO rowfs_edited_cells VALUES (?2, ?3, ?4, ?5)", row,
                       index, digest, error);
}

bool merge_base_forget_cell(const ColumnSet *columns, int64_t row, guint index, GError **error)
{
    return query_run(columns->catalog, "DELETE FROM rowfs_edited_cells " THE_CELL,
                     ARGS(arg_int(columns->table), arg_int(row), arg_int(id_at(columns, index))),
                     error);
}

static bool forget_cells(const ColumnSet *columns, int64_t row, GError **error)
{
    return query_run(columns->catalog, "DELETE FROM rowfs_edited_cells WHERE tab = ?2 AND row = ?3",
                     ARGS(arg_int(columns->table), arg_int(row)), error);
}

bool merge_base_note_deletion(const ColumnSet *columns, RowMarks row, const GArray *cells,
                              GError **error)
{
    GByteArray *list = g_byte_array_new();
    for (guint i = 0; i < cells->len; i++)
        digest_list_append(list, id_at(columns, i), g_array_index(cells, BaseCell, i).digest);
    g_autoptr(GBytes) digests = g_byte_array_free_to_bytes(list);
    return forget_cells(columns, row.id, error) &&
           query_run(columns->catalog,
                     "REPLACE INTO rowfs_deleted_rows VALUES (?2, ?3, ?4, ?5, ?6)",
                     ARGS(arg_int(columns->table), arg_int(row.id), arg_int(row.first_input),
                          arg_int(row.identity), arg_bytes(digests)),
                     error);
}

bool merge_base_note_absence(const ColumnSet *columns, int64_t row, GError **error)
{
    return query_run(
        columns->catalog,
        "UPDATE rowfs_deleted_rows SET input = -input WHERE tab = ?2 AND row = ?3 AND input > 0",
        ARGS(arg_int(columns->table), arg_int(row)), error);
}

bool merge_base_forget_row(const ColumnSet *columns, int64_t row, GError **error)
{
    return forget_cells(columns, row, error) &&
           query_run(columns->catalog, "DELETE FROM rowfs_deleted_rows WHERE tab = ?2 AND row = ?3",
                     ARGS(arg_int(columns->table), arg_int(row)), error);
}

bool merge_base_forget_table(Catalog *catalog, int64_t table, GError **error)
{
    return query_execute(catalog, error,
                         "DELETE FROM rowfs_edited_cells WHERE tab = %lld;"
                         "DELETE FROM rowfs_deleted_rows WHERE tab = %lld",
                         table, table);
}
