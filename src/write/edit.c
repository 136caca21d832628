/* Turns SQL's assignments into new versions of rows, and notes them for later merges. */
#include "write/edit.h"

#include "catalog/tree/names.h"
#include "write/classes.h"
#include "write/label_edit.h"
#include "write/merge_base.h"
#include "write/table_writer.h"

/* Declares all of the table's columns, and `more` after them. */
static bool declare(TableWriter *table, const Column *more, size_t count, GError **error)
{
    const ColumnSet *columns = table->columns;
    table->touched |= count > 0;
    object_writer_end_input(table->objects);
    if (count == 0 && table->edited_revision == columns->revision + 1)
        return true;

    g_autoptr(GArray) all = g_array_new(false, false, sizeof(Column));
    for (guint i = 0; i < columns->all->len; i++) {
        Column column = column_set_given(columns, i);
        g_array_append_val(all, column);
    }
    g_array_append_vals(all, more, count);
    if (!cells_declare(table->cells, (const Column *)all->data, all->len, error))
        return false;
    table->edited_revision = columns->revision + 1;
    return table_writer_use_key(table, error);
}

bool edit_add_columns(TableWriter *table, const Column *columns, size_t count, GError **error)
{
    g_autoptr(GStringChunk) names = g_string_chunk_new(64);
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(Column));
    classes_add_name_columns(table->columns, columns, count, all, names);
    g_autofree guint *places = g_new(guint, all->len);
    for (guint i = 0; i < all->len; i++)
        places[i] = table->columns->all->len + i;
    return declare(table, (const Column *)all->data, all->len, error) &&
           classes_store(table->columns, all, places, "the data", error);
}

bool edit_set_storage(TableWriter *table, int64_t inline_limit, const char *prefix, GError **error)
{
    table->touched = true;
    return query_run(table->draft->catalog,
                     "UPDATE rowfs_tables SET inline_limit = ?3, storage = ?4 WHERE id = ?2",
                     ARGS(arg_int(table->id), inline_limit < 0 ? arg_null() : arg_int(inline_limit),
                          arg_text(prefix)),
                     error);
}

bool edit_find_key(TableWriter *table, const Assignment *row, int64_t *id, GError **error)
{
    *id = -1;
    if (!declare(table, NULL, 0, error))
        return false;
    return !table->key || !row[table->key_index].is_given ||
           table_writer_find_key(table, ARGS(arg_of_value(&row[table->key_index].value)), id,
                                 error);
}

/* In a table of named files, the `path` column says where a row's file is. */
static bool move_file(TableWriter *table, int64_t id, const Value *values, const StoredRow *before,
                      bool has_new_blob, GError **error)
{
    if (!table->named)
        return true;
    NewEntry file = {.mode = MODE_FILE,
                     .row = id,
                     .first_input = before->first_input,
                     .mtime = table->draft->time};
    if (before->version && !tree_writer_remove_row(table->named, &file, error))
        return false;

    guint index;
    if (!column_set_find(table->columns, "path", &index, NULL) || values[index].type != VALUE_TEXT)
        return table_writer_add_to_tree(table, id, NULL, error);
    g_autofree char *path = value_copy_text(&values[index]);
    file.path = path;
    file.mtime = has_new_blob ? table->draft->time : file.mtime;
    return table_writer_add_to_tree(table, id, &file, error);
}

static bool set_view(TableWriter *table, ViewTarget cell, ViewTarget target, GError **error)
{
    ViewTarget old = cell;
    bool is_view;
    if (!view_forward(table->draft->catalog, &old, &is_view, error))
        return false;
    if (old.column == target.column && old.row == target.row)
        return true;
    table->touched = true;
    return view_set(table->draft->catalog, cell, target, error);
}

static bool has_same_blobs(const Value *a, const Value *b)
{
    for (size_t i = 0; a->blob_count == b->blob_count && i < a->blob_count; i++)
        if (!descriptor_equal(&a->blobs[i].descriptor, &b->blobs[i].descriptor))
            return false;
    return a->blob_count == b->blob_count;
}

/* Lets a refresh know that this cell of a source's row is edited, if the assignment changes it. */
static bool note_edit(TableWriter *table, int64_t id, guint index, const Value *before,
                      const Assignment *assignment, GError **error)
{
    const Column *column = &column_set_at(table->columns, index)->column;
    const Value *after = &assignment->value;
    uint64_t digest = cell_digest(column->id, before);
    bool is_same = digest == cell_digest(column->id, after) &&
                   (cell_digest_is_exact(after) || has_same_blobs(before, after));
    return (is_same && !assignment->target.column) ||
           merge_base_note_edit(table->columns, id, index, digest, after, error);
}

/* Stores `before`, which may be no row, with the assignments. */
static bool put(TableWriter *table, int64_t id, const Assignment *row, const StoredRow *before,
                GError **error)
{
    guint count = table->columns->all->len;
    g_autofree Value *values = g_new0(Value, count);
    for (guint i = 0; i < count; i++) {
        const Column *column = &column_set_at(table->columns, i)->column;
        if (row[i].is_given)
            values[i] = row[i].value;
        else if (before->version)
            values[i] = before->values[i];
        if (row[i].is_given && before->first_input &&
            !note_edit(table, id, i, &before->values[i], &row[i], error))
            return false;
        if (row[i].is_given && column->holds == HOLDS_VIEWS &&
            !set_view(table, (ViewTarget){column->id, id}, row[i].target, error))
            return false;
    }

    Row whole = {values, count};
    cells_load(table->cells, &whole);
    int64_t blobs_before = blob_writer_counts(table->blobs).last;
    bool repeated;
    if (!table_writer_store(table, (RowMarks){id, before->first_input, before->identity},
                            &(RetiredRow){before->version, id, before->first_input}, &repeated,
                            error))
        return false;
    g_assert(!repeated);
    return move_file(table, id, values, before,
                     blob_writer_counts(table->blobs).last > blobs_before, error);
}

/* A copy of the assignments, with those that follow from them. */
static Assignment *complete(TableWriter *table, const Assignment *given, GError **error)
{
    g_autofree Assignment *row = g_memdup2(given, table->columns->all->len * sizeof *given);
    return declare(table, NULL, 0, error) &&
                   label_edit_complete(table->columns, table->key, row, error)
               ? g_steal_pointer(&row)
               : NULL;
}

bool edit_insert(TableWriter *table, const Assignment *given, int64_t *id, GError **error)
{
    *id = table->next_row++;
    g_autofree Assignment *row = complete(table, given, error);
    return row && put(table, *id, row, &(StoredRow){}, error);
}

/* Whether the assignments bear on the row's blobs, or on the names of its files. */
static bool touches_files(const TableWriter *table, const Assignment *row)
{
    for (guint i = 0; i < table->columns->all->len; i++) {
        const Column *column = &column_set_at(table->columns, i)->column;
        if (row[i].is_given &&
            (column->has_files || (table->named && g_ascii_strcasecmp(column->name, "path") == 0)))
            return true;
    }
    return false;
}

static Value value_of_arg(const Arg *arg)
{
    static const ValueType types[] = {
        [SQLITE_NULL] = VALUE_NULL, [SQLITE_INTEGER] = VALUE_INTEGER, [SQLITE_FLOAT] = VALUE_REAL,
        [SQLITE_TEXT] = VALUE_TEXT, [SQLITE_BLOB] = VALUE_BYTES,
    };
    return (Value){types[arg->type], arg->integer, arg->real, arg->bytes, arg->size};
}

/* Copies the stored version with other ordinary values, so its blobs need not be read. */
static bool revise(TableWriter *table, int64_t id, const Assignment *row, GError **error)
{
    StoredMarks before;
    g_auto(Query) stored = {};
    if (!cells_load_stored(table->cells, id, &stored, &before, error))
        return false;
    bool differs = false;
    for (guint i = 0; before.version && i < table->columns->all->len; i++) {
        if (!row[i].is_given)
            continue;
        Value old = value_of_arg(cells_value(table->cells, i));
        if (before.first_input && !note_edit(table, id, i, &old, &row[i], error))
            return false;
        differs |= cells_replace(table->cells, &stored, i, &row[i].value);
    }
    bool repeated = false;
    if (differs &&
        !table_writer_add_version(table, (RowMarks){id, before.first_input, before.identity},
                                  before.version, &repeated, error))
        return false;
    g_assert(!repeated);
    return true;
}

bool edit_update(TableWriter *table, int64_t id, const Assignment *given, GError **error)
{
    g_autofree Assignment *row = complete(table, given, error);
    if (!row)
        return false;
    if (!touches_files(table, row))
        return revise(table, id, row, error);
    return table_writer_flush(table, error) && stored_row_read(table->stored, id, error) &&
           (!table->stored->version || put(table, id, row, table->stored, error));
}

bool edit_update_one(TableWriter *table, ViewTarget cell, const Assignment *one, GError **error)
{
    g_autofree Assignment *row = g_new0(Assignment, table->columns->all->len);
    for (guint i = 0; i < table->columns->all->len; i++)
        if (column_set_at(table->columns, i)->column.id == cell.column)
            row[i] = *one;
    return edit_update(table, cell.row, row, error);
}

/* Lets a refresh know that this row of a source is deleted. */
static bool note_deletion(TableWriter *table, RowMarks row, GError **error)
{
    g_autoptr(GArray) cells = g_array_new(false, false, sizeof(BaseCell));
    return merge_base_read(table->columns, row.id, table->stored, cells, error) &&
           merge_base_note_deletion(table->columns, row, cells, error);
}

bool edit_delete(TableWriter *table, int64_t id, GError **error)
{
    const StoredRow *row = table->stored;
    if (!table_writer_flush(table, error) || !stored_row_read(table->stored, id, error))
        return false;
    if (!row->version)
        return true;
    return (!row->first_input ||
            note_deletion(table, (RowMarks){id, row->first_input, row->identity}, error)) &&
           table_writer_delete_version(table, id, row->version, error) &&
           (!table->named || tree_writer_remove_row(table->named, &(NewEntry){.row = id}, error));
}

bool edit_flush(TableWriter *table, GError **error)
{
    return table_writer_flush(table, error);
}
