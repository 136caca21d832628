/* Stores a table's rows one at a time: finds each one's earlier version, and ends that if it
 * differs. */
#include "write/table_writer.h"

#include "catalog/db/digest.h"
#include "catalog/provenance/blob_views.h"
#include "write/edit.h"
#include "write/merge_base.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

/* A source's own id is used only if it is below this, so that counting on cannot overflow. */
#define MAX_SOURCE_ID ((int64_t)1 << 59)

/* A lake table's users bring row ids from its own library. So a row that cannot have its own id
 * gets one from here on, which that library gives to no other row. */
#define FIRST_SUBSTITUTE_ID 1'000'000'000'000'000

#define MAX_QUOTED_KEY 200

/* What a row is known by across refreshes. */
typedef struct {
    Arg wanted;     /* to find it among the retired */
    int64_t stored; /* for the next time, unless the table has a key */
    bool may_move;  /* to another object */
    bool is_named;  /* so surely that its edits may follow it */
} Identity;

static int64_t hash_of(const Arg *value)
{
    if (value->type == SQLITE_INTEGER)
        return value->integer;
    if (value->type == SQLITE_FLOAT)
        return (int64_t)XXH3_64bits(&value->real, sizeof value->real);
    return (int64_t)XXH3_64bits(value->bytes, value->size);
}

static bool identify(TableWriter *table, const Row *row, Identity *identity, GError **error)
{
    int64_t position = table->input.position++;
    if (table->key) {
        if (!table_writer_use_key(table, error))
            return false;
        *identity = (Identity){*cells_value(table->cells, table->key_index), 0, true, true};
        return true;
    }

    Arg known_by = arg_null();
    if (table->input.has_key)
        known_by = *cells_value(table->cells, table->input.key_index);
    bool is_named = known_by.type != SQLITE_NULL || row->file || table->input.has_stable_ids;
    /* Two sources of one table may know different rows by one name. */
    if (known_by.type == SQLITE_NULL && row->identity)
        known_by = arg_int((int64_t)(row->identity + (uint64_t)table->input.source));
    if (known_by.type == SQLITE_NULL && row->has_id)
        known_by = arg_int(row->id);
    if (known_by.type == SQLITE_NULL && row->file)
        known_by = arg_text(row->file->path);

    bool by_position = known_by.type == SQLITE_NULL;
    int64_t stored = by_position ? position : hash_of(&known_by);
    *identity = (Identity){arg_int(stored), stored, !by_position, is_named && !by_position};
    return true;
}

static bool is_id_free(TableWriter *table, int64_t id, bool *is_free, GError **error)
{
    *is_free = id >= table->next_row;
    if (*is_free || id < table->first_new_row)
        return true;
    if (!table_writer_flush(table, error))
        return false;
    g_auto(Query) query =
        query_start_rows(table->draft->catalog, "SELECT 1 FROM rowfs_rows_%lld WHERE id = ?2",
                         table->id, ARGS(arg_int(id)));
    *is_free = !query_next(&query);
    return query_ok(&query, error);
}

/* The source's own id if no row has ever had it, else the next. */
static bool allot_id(TableWriter *table, const Row *row, int64_t *id, GError **error)
{
    bool is_free = false;
    if (row->has_id && row->id < MAX_SOURCE_ID && !is_id_free(table, row->id, &is_free, error))
        return false;
    bool is_from_lake = row->has_id && row->identity;
    *id = is_free ? row->id : MAX(table->next_row, is_from_lake ? FIRST_SUBSTITUTE_ID : 0);
    table->next_row = MAX(table->next_row, *id + 1);
    return true;
}

static bool mark_views_dirty(TableWriter *table, int64_t id, GError **error)
{
    Catalog *catalog = table->draft->catalog;
    if (!table->views.are_known && !views_are_declared(catalog, &table->views.exist, error))
        return false;
    table->views.are_known = true;
    return !table->views.exist || views_mark_dirty(catalog, table->id, id, error);
}

static bool remove_version(TableWriter *table, int64_t id, int64_t version, GError **error)
{
    Catalog *catalog = table->draft->catalog;
    table->rows_changed = true;
    g_auto(Query) query =
        query_start_rows(catalog, "UPDATE rowfs_rows_%lld SET removed = ?1 WHERE version = ?2",
                         table->id, ARGS(arg_int(version)));
    query_next(&query);
    return query_ok(&query, error) && mark_views_dirty(table, id, error) &&
           (!table->spec->paths ||
            query_run(catalog, "INSERT OR IGNORE INTO rowfs_changed VALUES (?2, ?3)",
                      ARGS(arg_int(table->id), arg_int(id)), error));
}

bool table_writer_delete_version(TableWriter *table, int64_t id, int64_t version, GError **error)
{
    /* A commit counts what differs from the one before, whatever came in between. */
    Draft *draft = table->draft;
    table->row_count--;
    if (id >= table->first_new_row) {
        draft->inserted--;
    } else {
        draft->deleted++;
        draft->updated -= version > table->known_version;
    }

    for (guint i = 0; i < table->columns->all->len; i++) {
        const Column *column = &column_set_at(table->columns, i)->column;
        if (column->holds == HOLDS_VIEWS &&
            !view_set(draft->catalog, (ViewTarget){column->id, id}, (ViewTarget){}, error))
            return false;
    }
    return blob_writer_remove_row(table->blobs, id, error) &&
           remove_version(table, id, version, error);
}

bool table_writer_delete_retired(TableWriter *table, GError **error)
{
    g_auto(Query) query = retired_query_rest(&table->retired);
    while (query_next(&query))
        if (!table_writer_delete_version(table, query_int(&query, 0), query_int(&query, 1), error))
            return false;
    return query_ok(&query, error);
}

static bool fail_key(const TableWriter *table, const Arg *key, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (key->type == SQLITE_NULL)
        g_string_assign(text, "has no value");
    else if (key->type == SQLITE_INTEGER)
        append_sql(text, "repeats the value %lld", key->integer);
    else if (key->type == SQLITE_FLOAT)
        append_sql(text, "repeats the value %!.15g", key->real);
    else
        append_sql(text, "repeats the value '%.*s'", (int)MIN(key->size, MAX_QUOTED_KEY),
                   key->bytes);
    return fail(error, ERROR_INVALID, "--key %s: row %" PRId64 " of %s %s; keys must be unique",
                table->key, table->input.position - 1, table->input.uri, text->str);
}

bool table_writer_add_version(TableWriter *table, RowMarks marks, int64_t earlier, bool *repeated,
                              GError **error)
{
    if (earlier && !remove_version(table, marks.id, earlier, error))
        return false;
    table->rows_changed = true;
    table->row_count += !earlier;
    table->draft->inserted += !earlier;
    table->draft->updated += earlier && earlier <= table->known_version;
    return cells_insert(table->cells, marks.id, marks.first_input, marks.identity,
                        table->key ? repeated : NULL, error);
}

/* A merge may find an unchanged row at another position. No reader sees that, so it needs no new
 * version. */
static bool store_identity(TableWriter *table, int64_t version, int64_t identity, GError **error)
{
    g_auto(Query) query = query_start_rows(
        table->draft->catalog, "UPDATE rowfs_rows_%lld SET identity = ?3 WHERE version = ?2",
        table->id, ARGS(arg_int(version), arg_int(identity)));
    query_next(&query);
    return query_ok(&query, error);
}

bool table_writer_store(TableWriter *table, RowMarks marks, const RetiredRow *earlier,
                        bool *repeated, GError **error)
{
    int64_t id = marks.id;
    bool exists = earlier->version != 0;
    *repeated = false;
    if (!blob_writer_begin_row(table->blobs, id, exists, error) ||
        !cells_put_blobs(table->cells, table->blobs, error) ||
        !blob_writer_end_row(table->blobs, error))
        return false;

    bool same = false;
    if (exists && earlier->first_input == marks.first_input &&
        !cells_equal(table->cells, earlier->version, &same, error))
        return false;
    if (!same)
        return table_writer_add_version(table, marks, earlier->version, repeated, error);
    return !table->merge || store_identity(table, earlier->version, marks.identity, error);
}

static bool meets_condition(TableWriter *table, int64_t id, bool *wanted, GError **error)
{
    *wanted = true;
    return !table->input.where ||
           cells_meet(table->cells, table->input.where, id, table->input.uri, wanted, error);
}

/* Where SQL has inserted a row with the key of a source's new row, one of the two must go. The new
 * row's blobs have been stored, and the row itself has not. `is_left_out` says that it was the one.
 */
static bool settle_taken_key(TableWriter *table, RowMarks marks, const Arg *key, bool *is_left_out,
                             GError **error)
{
    int64_t holder;
    if (!table_writer_flush(table, error) || !table_writer_find_key(table, key, &holder, error) ||
        !stored_row_read(table->stored, holder, error))
        return false;
    if (!table->report || !table->stored->version || table->stored->first_input)
        return fail_key(table, key, error);
    if (!merge_report_add(table->report, table->draft->catalog, PROBLEM_CONFLICT,
                          &(OldRow){holder, .first_input = marks.first_input}, NULL, error))
        return false;
    if (table->report->options.on_conflict == ON_CONFLICT_SOURCE)
        return edit_delete(table, holder, error) &&
               cells_insert(table->cells, marks.id, marks.first_input, marks.identity, is_left_out,
                            error);

    g_autoptr(GArray) cells = g_array_new(false, true, sizeof(BaseCell));
    g_array_set_size(cells, table->key_index + 1);
    g_array_index(cells, BaseCell, table->key_index).digest =
        digest_of_value(column_set_at(table->columns, table->key_index)->column.id, key);
    return merge_base_note_deletion(table->columns, marks, cells, error) &&
           table_writer_delete_version(table, marks.id, 0, error);
}

/* Stores the loaded row, and gives it its place in the tree. */
static bool store_row(TableWriter *table, const Row *row, int64_t id, const Identity *identity,
                      const RetiredRow *earlier, GError **error)
{
    bool repeated = false;
    RowMarks marks = {id, table->input.first_input, identity->stored};
    if (identity->wanted.type == SQLITE_NULL)
        return fail_key(table, &identity->wanted, error);
    if (!table_writer_store(table, marks, earlier, &repeated, error) ||
        (repeated && !settle_taken_key(table, marks, &identity->wanted, &repeated, error)))
        return false;
    if (repeated)
        return true;

    NewEntry file = row->file ? table_writer_entry_of(table, row->file) : (NewEntry){};
    g_autofree char *edited_path = NULL;
    guint index;
    if (table->merge && row->file && column_set_find(table->columns, "path", &index, NULL) &&
        merge_has_edit(table->merge, index))
        file.path = edited_path = value_copy_text(&row->values[index]);
    return table_writer_add_to_tree(table, id, file.path ? &file : NULL, error);
}

static bool put_loaded_row(TableWriter *table, const Row *row, const Identity *identity,
                           GError **error)
{
    Merge *merge = table->merge;
    RetiredRow earlier = {};
    bool is_deleted = false;
    if (merge && !merge_find_row(merge, identity->stored, &earlier, &is_deleted, error))
        return false;
    if (is_deleted)
        return true;
    if (!earlier.version &&
        !retired_take(&table->retired, &identity->wanted, table->input.first_input,
                      identity->may_move, &earlier, error))
        return false;

    /* A row that is left out uses up its id, so that no condition changes the others'. */
    int64_t id = earlier.id;
    bool wanted;
    if ((!earlier.version && !allot_id(table, row, &id, error)) ||
        !meets_condition(table, id, &wanted, error))
        return false;
    if (!wanted)
        return !earlier.version || ((!merge || merge_leave_out(merge, error)) &&
                                    table_writer_delete_version(table, id, earlier.version, error));
    return (!table->input.accept || table->input.accept(table->input.accept_data, error)) &&
           (!merge || merge_apply_edits(merge, error)) &&
           store_row(table, row, id, identity, &earlier, error);
}

bool table_writer_put_row(TableWriter *table, const Row *row, GError **error)
{
    if (!unifier_convert(table->unifier, &row, error))
        return false;
    if (table->merge)
        row = merge_load(table->merge, row);
    cells_load(table->cells, row);
    Identity identity;
    if (!cells_fit_types(table->cells, error) ||
        (row->file && !table_writer_show_paths(table, error)) ||
        !identify(table, row, &identity, error))
        return false;
    if (!merge_is_surveying(table->merge))
        return put_loaded_row(table, row, &identity, error);

    /* A survey knows no ids yet. For a condition on them, the row's position is the best guess. */
    bool wanted;
    return meets_condition(table, table->input.position - 1, &wanted, error) &&
           merge_survey_row(table->merge, identity.stored, identity.is_named, wanted, error);
}
