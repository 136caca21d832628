/* What a TableWriter keeps in memory that changes with rows, so that it can follow the catalog back
 * to a savepoint. */
#include "write/table_writer.h"

struct TableMark {
    const TableWriter *table;
    unsigned revision;
    uint64_t row_count;
    int64_t next_row;
    bool touched, rows_changed;
    BlobCounts blobs;
    Column columns[]; /* for their totals */
};

TableMark *table_writer_mark(const TableWriter *table)
{
    const ColumnSet *columns = table->columns;
    TableMark *mark = g_malloc(sizeof *mark + columns->all->len * sizeof(Column));
    *mark = (TableMark){
        .table = table,
        .revision = columns->revision,
        .row_count = table->row_count,
        .next_row = table->next_row,
        .touched = table->touched,
        .rows_changed = table->rows_changed,
        .blobs = blob_writer_counts(table->blobs),
    };
    for (guint i = 0; i < columns->all->len; i++)
        mark->columns[i] = column_set_at(columns, i)->column;
    return mark;
}

bool table_writer_return_to(TableWriter *table, const TableMark *mark)
{
    /* Rows that still wait are written, for the rollback to take them with the others. */
    if (table != mark->table || table->columns->revision != mark->revision ||
        !table_writer_flush(table, NULL))
        return false;

    table->row_count = mark->row_count;
    table->next_row = mark->next_row;
    table->touched = mark->touched;
    table->rows_changed = mark->rows_changed;
    blob_writer_return_to(table->blobs, mark->blobs);
    for (guint i = 0; i < table->columns->all->len; i++)
        column_set_at(table->columns, i)->column = mark->columns[i];
    if (table->named)
        tree_writer_forget(table->named);
    return true;
}
