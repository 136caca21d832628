/* Runs a merge's two passes, and decides each edited cell. */
#include "write/merge.h"

#include "catalog/db/column_type.h"
#include "catalog/db/digest.h"
#include "catalog/db/schema.h"
#include "write/classes.h"
#include "write/label_edit.h"
#include "write/merge_base.h"
#include "write/table_writer.h"

#define DELETED_FROM_RETIRING                     \
    "FROM rowfs_deleted_rows WHERE tab = ?2 AND " \
    "input IN (SELECT first_input FROM rowfs_retiring WHERE tab = ?2)"

/* The deleted rows that their source did not have when it was last read. */
#define DELETED_AND_ABSENT "FROM rowfs_deleted_rows WHERE tab = ?2 AND input < 0"

/* The deletions of which format 1 kept only the commit, if an object that was last read before
 * that commit is being read again. */
#define DELETED_AND_ERASED                                                 \
    "FROM rowfs_deleted_rows WHERE tab = ?2 AND input = 0 AND identity > " \
    "(SELECT min(added) FROM rowfs_inputs WHERE removed = ?1 AND "         \
    "source IN (SELECT id FROM rowfs_sources WHERE tab = ?2))"

struct Merge {
    TableWriter *table;
    Catalog *catalog;
    bool is_surveying;
    guint old_column_count; /* later columns cannot tell whether a row is the same */

    GArray *indexes; /* of guint: where each of the input's columns is in the table */
    GArray *values;  /* of Value: those of `row` */
    Row row;
    NewRow current;
    OldRow paired;
    GArray *base; /* of BaseCell, for the old row that was read last */
};

static void merge_clear(Merge *merge)
{
    merge->table->merge = NULL;
    g_array_unref(merge->indexes);
    g_array_unref(merge->values);
    g_array_unref(merge->base);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Merge, merge_clear)

static const Column *column_at(const Merge *merge, guint index)
{
    return &column_set_at(merge->table->columns, index)->column;
}

static BaseCell *base_at(const Merge *merge, guint index)
{
    return &g_array_index(merge->base, BaseCell, index);
}

static uint64_t loaded_digest(const Merge *merge, guint index)
{
    return cell_digest(column_at(merge, index)->id, &merge->row.values[index]);
}

static void add_cell(const Merge *merge, RowTraits *traits, guint index, uint64_t digest)
{
    traits->content += digest;
    if (column_at(merge, index)->has_files && column_at(merge, index)->type != COLUMN_TEXT)
        traits->sizes += digest;
}

static uint64_t hash_uri(const Merge *merge, const char *uri)
{
    return merge->table->key ? 0 : digest_of_value(0, ARGS(arg_text(uri)));
}

static bool read_base(Merge *merge, int64_t id, GError **error)
{
    TableWriter *table = merge->table;
    return stored_row_read(table->stored, id, error) &&
           merge_base_read(table->columns, id, table->stored, merge->base, error);
}

static bool add_live_row(Merge *merge, int64_t id, GError **error)
{
    const TableWriter *table = merge->table;
    if (!read_base(merge, id, error))
        return false;
    OldRow row = {id, table->stored->version, table->stored->first_input, ROW_UNTOUCHED};
    RowTraits traits = {table->key ? (int64_t)base_at(merge, table->key_index)->digest
                                   : table->stored->identity};
    for (guint i = 0; i < merge->base->len; i++) {
        const BaseCell *cell = base_at(merge, i);
        bool is_added = column_at(merge, i)->is_own && cell->digest == 0;
        add_cell(merge, &traits, i, cell->digest);
        if (cell->is_edited && row.state != ROW_EDITED)
            row.state = is_added ? ROW_ANNOTATED : ROW_EDITED;
    }
    return pairing_add_old(merge->catalog, &row, traits, error);
}

/* `deleted` gives a deleted row's identity and digests as its third and fourth fields. */
static RowTraits read_deleted_traits(const Merge *merge, const Query *deleted)
{
    const TableWriter *table = merge->table;
    g_autoptr(GBytes) digests = query_bytes(deleted, 3);
    RowTraits traits = {
        table->key ? (int64_t)digest_list_find(digests, column_at(merge, table->key_index)->id)
                   : query_int(deleted, 2)};
    for (guint i = 0; i < merge->old_column_count; i++)
        add_cell(merge, &traits, i, digest_list_find(digests, column_at(merge, i)->id));
    return traits;
}

static bool add_old_rows(Merge *merge, GError **error)
{
    TableWriter *table = merge->table;
    g_auto(Query) live = retired_query_rest(&table->retired);
    while (query_next(&live))
        if (!add_live_row(merge, query_int(&live, 0), error))
            return false;

    g_auto(Query) deleted =
        query_start(merge->catalog, "SELECT row, input, identity, digests " DELETED_FROM_RETIRING,
                    ARGS(arg_int(table->id)));
    while (query_next(&deleted)) {
        OldRow row = {query_int(&deleted, 0), 0, query_int(&deleted, 1), ROW_DELETED};
        if (!pairing_add_old(merge->catalog, &row, read_deleted_traits(merge, &deleted), error))
            return false;
    }
    return query_ok(&live, error) && query_ok(&deleted, error);
}

bool merge_is_surveying(const Merge *merge)
{
    return merge && merge->is_surveying;
}

bool merge_declare(Merge *merge, const InputSpec *input, GError **error)
{
    ColumnSet *columns = merge->table->columns;
    guint *indexes = (guint *)g_array_set_size(merge->indexes, input->column_count)->data;
    if (!column_set_match(columns, input->columns, input->column_count, indexes, error))
        return false;
    g_autofree Column *all = g_new(Column, columns->all->len);
    for (guint i = 0; i < columns->all->len; i++)
        all[i] = column_set_given(columns, i);

    /* This input says how its ordinary values are typed, and whether they are files too. */
    for (size_t i = 0; i < input->column_count; i++) {
        Column *column = &all[indexes[i]];
        if (column_type_is_scalar(column->type))
            column->type = input->columns[i].type;
        if (column->type == COLUMN_TEXT)
            column->has_files = input->columns[i].has_files;
    }
    return cells_declare(merge->table->cells, all, columns->all->len, error);
}

const Row *merge_load(Merge *merge, const Row *row)
{
    guint count = merge->table->columns->all->len;
    Value *values = (Value *)g_array_set_size(g_array_set_size(merge->values, 0), count)->data;
    for (size_t i = 0; i < row->count; i++)
        values[g_array_index(merge->indexes, guint, i)] = row->values[i];
    merge->row = *row;
    merge->row.values = values;
    merge->row.count = count;
    merge->current.number++;
    return &merge->row;
}

bool merge_survey_input(Merge *merge, GError **error)
{
    TableWriter *table = merge->table;
    merge->current.object++;
    merge->current.uri = hash_uri(merge, table->input.uri);
    return retired_find_first_input(&table->retired, table->input.uri, &merge->current.first_input,
                                    error);
}

bool merge_survey_row(Merge *merge, int64_t identity, bool is_named, bool is_wanted, GError **error)
{
    const TableWriter *table = merge->table;
    RowTraits traits = {table->key ? (int64_t)loaded_digest(merge, table->key_index) : identity};
    for (guint i = 0; i < merge->old_column_count; i++)
        add_cell(merge, &traits, i, loaded_digest(merge, i));
    merge->current.is_named = is_named;
    merge->current.is_path = merge->row.file && !table->key;
    merge->current.is_wanted = is_wanted;
    return pairing_add_new(merge->catalog, &merge->current, traits, error);
}

/* A row that has provably left its object takes its added columns and views with it, and stays
 * deleted if it was. To lose more needs an option. */
static bool drop_edits(Merge *merge, const OldRow *row, Fate fate, GError **error)
{
    MergeReport *report = merge->table->report;
    if (fate != FATE_UNKNOWN && row->state >= ROW_DELETED)
        return merge_base_note_absence(merge->table->columns, row->id, error);
    if (fate == FATE_ROW_GONE && row->state != ROW_EDITED)
        report->departed++;
    else if (!merge_report_add(report, merge->catalog,
                               fate == FATE_UNKNOWN ? PROBLEM_UNIDENTIFIED : PROBLEM_GONE, row,
                               NULL, error))
        return false;
    return merge_base_forget_row(merge->table->columns, row->id, error);
}

static bool pair_absent_rows(Merge *merge, GError **error)
{
    g_auto(Query) absent =
        query_start(merge->catalog,
                    "SELECT row, first_input, identity, digests, " ROW_SOURCE
                    " FROM (SELECT *, -input AS first_input " DELETED_AND_ABSENT ") r",
                    ARGS(arg_int(merge->table->id)));
    bool has_any = false;
    while (query_next(&absent)) {
        OldRow row = {query_int(&absent, 0), 0, query_int(&absent, 1), ROW_ABSENT};
        has_any = true;
        if (!pairing_add_absent(merge->catalog, &row, read_deleted_traits(merge, &absent),
                                hash_uri(merge, query_text(&absent, 4)), error))
            return false;
    }
    return query_ok(&absent, error) && (!has_any || pairing_run_absent(merge->catalog, error));
}

/* Any new row that has no pair could be one of these. */
static bool report_erased_deletions(Merge *merge, GError **error)
{
    int64_t has_arrivals = 0;
    if (!pairing_has_arrivals(merge->catalog, &has_arrivals, error))
        return false;
    g_auto(Query) erased = query_start(merge->catalog, "SELECT row " DELETED_AND_ERASED,
                                       ARGS(arg_int(merge->table->id)));
    while (has_arrivals && query_next(&erased))
        if (!merge_report_add(merge->table->report, merge->catalog, PROBLEM_ERASED,
                              &(OldRow){query_int(&erased, 0)}, NULL, error))
            return false;
    return query_ok(&erased, error);
}

/* Only untouched rows with no pair stay retired, for a new row at their position to take the id. */
static bool end_survey(Merge *merge, GError **error)
{
    TableWriter *table = merge->table;
    merge->is_surveying = false;
    merge->current = (NewRow){};
    if (!pairing_run(merge->catalog, table->id, error) || !pair_absent_rows(merge, error) ||
        !report_erased_deletions(merge, error) ||
        !pairing_claim_retired(merge->catalog, table->id, error))
        return false;
    table->retired.rows -= query_count_changes(merge->catalog);

    g_auto(Query) unpaired = pairing_query_unpaired(merge->catalog);
    while (query_next(&unpaired)) {
        Fate fate;
        OldRow row = pairing_read_unpaired(&unpaired, &fate);
        if (!drop_edits(merge, &row, fate, error) ||
            (row.version && !table_writer_delete_version(table, row.id, row.version, error)))
            return false;
    }
    return query_ok(&unpaired, error);
}

bool merge_find_row(Merge *merge, int64_t identity, RetiredRow *earlier, bool *is_deleted,
                    GError **error)
{
    const TableWriter *table = merge->table;
    const OldRow *paired = &merge->paired;
    g_array_set_size(merge->base, 0);
    if (!pairing_find(merge->catalog, merge->current.number, &merge->paired, error))
        return false;
    if (paired->version)
        *earlier = (RetiredRow){paired->version, paired->id, paired->first_input};
    *is_deleted = paired->state >= ROW_DELETED;
    if (!*is_deleted)
        return true;

    for (guint i = 0; i < merge->row.count; i++)
        g_array_append_val(merge->base, (BaseCell){loaded_digest(merge, i)});
    return merge_base_note_deletion(table->columns,
                                    (RowMarks){paired->id, table->input.first_input, identity},
                                    merge->base, error);
}

/* Decides between the edit in a cell and what the source has there now. `is_void` says that the
 * source has taken away the edit's meaning, which is a conflict too. */
static bool merge_cell(Merge *merge, guint index, bool is_void, GError **error)
{
    const ColumnSet *columns = merge->table->columns;
    MergeReport *report = merge->table->report;
    const Column *column = column_at(merge, index);
    const Value *edit = &merge->table->stored->values[index];
    BaseCell *base = base_at(merge, index);
    uint64_t digest = loaded_digest(merge, index);
    bool agree = !is_void && cell_digest_is_exact(edit) && cell_digest(column->id, edit) == digest;
    bool conflict = is_void || (!agree && digest != base->digest);
    if (conflict && !merge_report_add(report, merge->catalog, PROBLEM_CONFLICT, &merge->paired,
                                      column->name, error))
        return false;

    base->is_edited = !agree && !(conflict && report->options.on_conflict == ON_CONFLICT_SOURCE);
    if (!base->is_edited)
        return merge_base_forget_cell(columns, merge->paired.id, index, error);
    g_array_index(merge->values, Value, index) = *edit;
    return !conflict || merge_base_set_cell(columns, merge->paired.id, index, digest, error);
}

/* An edited label means its class, which the source may have renumbered or dropped. The name in
 * column `name` is not merged, but follows the label. */
static bool merge_label(Merge *merge, guint index, guint name, GError **error)
{
    const ColumnSet *columns = merge->table->columns;
    TableColumn *label = column_set_at(columns, index);
    Value *edits = merge->table->stored->values;
    bool is_void = false;
    uint64_t name_in_source = loaded_digest(merge, name);
    if (base_at(merge, name)->is_edited && edits[index].type == VALUE_INTEGER &&
        edits[name].type == VALUE_TEXT && !label_edit_agree(label, &edits[index], &edits[name])) {
        int64_t number = label_edit_find_class(label, &edits[name]);
        is_void = number < 0;
        edits[index].integer = is_void ? edits[index].integer : number;
    }
    base_at(merge, name)->is_edited = false;
    if (!merge_cell(merge, index, is_void, error))
        return false;
    if (!base_at(merge, index)->is_edited)
        return merge_base_forget_cell(columns, merge->paired.id, name, error);
    g_array_index(merge->values, Value, name) = classes_name(label, &edits[index]);
    return merge_base_set_cell(columns, merge->paired.id, name, name_in_source, error);
}

static bool merge_column(Merge *merge, guint index, GError **error)
{
    const ColumnSet *columns = merge->table->columns;
    guint name;
    return label_edit_find_name_column(columns, column_set_at(columns, index), &name)
               ? merge_label(merge, index, name, error)
               : merge_cell(merge, index, false, error);
}

bool merge_apply_edits(Merge *merge, GError **error)
{
    if (merge->paired.state == ROW_UNTOUCHED)
        return true;
    if (!read_base(merge, merge->paired.id, error))
        return false;
    for (guint i = 0; i < merge->base->len; i++)
        if (base_at(merge, i)->is_edited && !merge_column(merge, i, error))
            return false;
    cells_load(merge->table->cells, &merge->row);
    return true;
}

bool merge_leave_out(Merge *merge, GError **error)
{
    return merge->paired.state == ROW_UNTOUCHED ||
           drop_edits(merge, &merge->paired, FATE_ROW_GONE, error);
}

bool merge_has_edit(const Merge *merge, guint index)
{
    return index < merge->base->len && base_at(merge, index)->is_edited;
}

static bool has_edits_to_merge(TableWriter *table, int64_t *has, GError **error)
{
    Catalog *catalog = table->draft->catalog;
    const Arg *id = ARGS(arg_int(table->id));
    if (!query_one(catalog, "SELECT 1 " DELETED_AND_ABSENT, id, has, error))
        return false;
    return *has || !table->retired.any ||
           query_one(catalog,
                     "SELECT 1 " DELETED_FROM_RETIRING " UNION ALL "
                     "SELECT 1 " DELETED_AND_ERASED " UNION ALL "
                     "SELECT 1 FROM (" VIEWED_ROWS " LIMIT 1) CROSS JOIN rowfs_retired "
                     "WHERE tab = ?2 AND row IN (" VIEWED_ROWS ") UNION ALL "
                     "SELECT 1 FROM (SELECT 1 FROM rowfs_edited_cells WHERE tab = ?2 LIMIT 1) "
                     "CROSS JOIN rowfs_retired r CROSS JOIN rowfs_edited_cells e "
                     "USING (tab, row) WHERE r.tab = ?2",
                     id, has, error);
}

static bool merge_inputs(TableWriter *table, PutInputs put_inputs, void *data, GError **error)
{
    g_auto(Merge) merge = {
        .table = table,
        .catalog = table->draft->catalog,
        .is_surveying = true,
        .old_column_count = table->columns->all->len,
        .indexes = g_array_new(false, false, sizeof(guint)),
        .values = g_array_new(false, true, sizeof(Value)),
        .base = g_array_new(false, false, sizeof(BaseCell)),
    };
    table->merge = &merge;
    return table_writer_use_key(table, error) && pairing_begin(merge.catalog, error) &&
           add_old_rows(&merge, error) && put_inputs(data, true, error) &&
           end_survey(&merge, error) && put_inputs(data, false, error);
}

bool table_writer_merge(TableWriter *table, const MergeOptions *options, PutInputs put_inputs,
                        void *data, GError **error)
{
    int64_t has_edits = 0;
    if (!table_writer_collect_retired(table, error) ||
        !has_edits_to_merge(table, &has_edits, error))
        return false;

    g_autoptr(GString) lines = g_string_new(NULL);
    MergeReport report = {*options, .lines = lines};
    table->report = &report;
    bool is_put =
        has_edits ? merge_inputs(table, put_inputs, data, error) : put_inputs(data, false, error);
    table->report = NULL;
    return is_put && merge_report_finish(&report, table->spec->name, error);
}
