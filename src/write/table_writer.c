/* A table as a whole: opening it, its sources and inputs, and what is stored at the end. */
#include "write/table_writer.h"

#include "catalog/db/records.h"
#include "catalog/db/schema.h"
#include "catalog/vector/sketch.h"

#include <string.h>

void table_writer_free(TableWriter *table)
{
    sqlite3_finalize(table->find_key);
    g_clear_pointer(&table->stored, stored_row_free);
    g_clear_pointer(&table->named, tree_writer_free);
    g_clear_pointer(&table->blobs, blob_writer_free);
    g_clear_pointer(&table->cells, cells_free);
    g_clear_pointer(&table->unifier, unifier_free);
    g_clear_pointer(&table->columns, column_set_free);
    g_clear_pointer(&table->spec, tree_spec_free);
    g_free(table->key);
    g_free(table->input.uri);
    g_free(table->input.where);
    g_free(table);
}

static bool create(TableWriter *table, GError **error)
{
    Catalog *catalog = table->draft->catalog;
    TreeSpec *spec = table->spec;
    table->touched = true;
    return query_insert(catalog, "INSERT INTO rowfs_tables (added, name) VALUES (?1, ?2)",
                        ARGS(arg_text(spec->name)), &spec->table, error) &&
           schema_add_table(catalog, spec->table, NULL, error);
}

static bool read_record(TableWriter *table, GError **error)
{
    Catalog *catalog = table->draft->catalog;
    g_autoptr(Table) stored = table_get(catalog, table->spec->name, error);
    if (!stored)
        return false;
    g_auto(Query) query =
        query_start(catalog, "SELECT next_row, last_blob FROM rowfs_tables WHERE id = ?2",
                    ARGS(arg_int(stored->id)));
    query_next(&query);
    if (!query_ok(&query, error) || !(table->columns = column_set_read(catalog, stored, error)))
        return false;
    if (!is_counter(query_int(&query, 0)) || !is_counter(query_int(&query, 1)))
        return fail_damaged(catalog, error, "table", stored->id);

    table->id = stored->id;
    table->row_count = stored->row_count;
    table->key = g_strdup(stored->key);
    table->next_row = table->first_new_row = query_int(&query, 0);
    table->unifier = unifier_new(table);
    table->cells = cells_new(table->columns);
    table->stored = stored_row_new(table->columns);
    table->blobs =
        blob_writer_new(table->draft, table->objects, table->columns, query_int(&query, 1));
    table->retired = (Retired){.catalog = catalog, .table = table->id};
    return true;
}

static bool read_known_version(TableWriter *table, GError **error)
{
    g_auto(Query) query = query_start_rows(
        table->draft->catalog, "SELECT max(version) FROM rowfs_rows_%lld", table->id, NULL);
    if (query_next(&query))
        table->known_version = query_int(&query, 0);
    return query_ok(&query, error);
}

TableWriter *table_writer_open(Draft *draft, ObjectWriter *objects, const char *name,
                               GError **error)
{
    g_autoptr(TableWriter) table = g_new0(TableWriter, 1);
    table->draft = draft;
    table->objects = objects;
    table->spec = tree_spec_open(draft->catalog, name, false, error);
    if (!table->spec || (!table->spec->id && !create(table, error)) || !read_record(table, error) ||
        !read_known_version(table, error))
        return NULL;
    if (table->spec->top && !table->spec->paths)
        table->named = tree_writer_new(draft, table->spec);
    return g_steal_pointer(&table);
}

bool table_writer_configure(TableWriter *table, const TableSettings *settings, GError **error)
{
    if (settings->key && (!table->key || g_ascii_strcasecmp(table->key, settings->key) != 0)) {
        g_free(table->key);
        table->key = g_strdup(settings->key);
        table->key_is_new = table->touched = true;
        table->key_found = false;
    }
    if (settings->paths && settings->paths[0]) {
        g_clear_pointer(&table->named, tree_writer_free);
        if (!tree_spec_set_paths(table->spec, settings->paths, error) ||
            !tree_spec_make_top(table->spec, table->draft, error))
            return false;
    }
    return !settings->ext || tree_spec_set_ext(table->spec, settings->ext, error);
}

bool table_writer_flush(TableWriter *table, GError **error)
{
    return object_writer_flush(table->objects, error) && blob_writer_flush(table->blobs, error) &&
           cells_flush(table->cells, error) &&
           (!table->named || tree_writer_flush(table->named, error));
}

static int64_t main_column(const TableWriter *table)
{
    return table->columns->main ? table->columns->main->column.id : 0;
}

bool table_writer_use_key(TableWriter *table, GError **error)
{
    if (!table->key || table->key_found)
        return true;
    if (!column_set_find(table->columns, table->key, &table->key_index, error)) {
        g_prefix_error(error, "--key: ");
        return false;
    }
    const Column *column = &column_set_at(table->columns, table->key_index)->column;
    if (column->type >= COLUMN_VECTOR)
        return fail(error, ERROR_INVALID, "%s: a vector or blob cannot be the key", column->name);
    table->key_found = true;
    if (!table_writer_flush(table, error))
        return false;
    if (!table->key_is_new)
        return true;
    /* Stored at once, for the statements that follow in this commit. */
    Catalog *catalog = table->draft->catalog;
    return schema_set_key(catalog, table->id, column, error) &&
           query_run(catalog, "UPDATE rowfs_tables SET key = ?3 WHERE id = ?2",
                     ARGS(arg_int(table->id), arg_text(table->key)), error);
}

bool table_writer_find_key(TableWriter *table, const Arg *key, int64_t *id, GError **error)
{
    Catalog *catalog = table->draft->catalog;
    if (!table->find_key)
        table->find_key = query_compile(
            catalog, error, "SELECT id FROM rowfs_rows_%lld WHERE v%lld = ?2 AND removed IS NULL",
            table->id, column_set_at(table->columns, table->key_index)->column.id);
    if (!table->find_key)
        return false;
    g_auto(Query) query = query_start_prepared(catalog, table->find_key, ARGS(*key));
    *id = query_next(&query) ? query_int(&query, 0) : -1;
    return query_ok(&query, error);
}

bool table_writer_add_source(TableWriter *table, const char *uri, const char *options, int64_t *id,
                             GError **error)
{
    Catalog *catalog = table->draft->catalog;
    const Arg *source = ARGS(arg_int(table->id), arg_text(uri_to_stored(catalog, uri)),
                             arg_text(options ? options : ""));
    if (!query_one(catalog,
                   "SELECT id FROM rowfs_sources WHERE tab = ?2 AND uri = ?3 AND options = ?4",
                   source, id, error))
        return false;
    if (*id)
        return true;
    table->draft->changed = true;
    return query_one(catalog,
                     "INSERT INTO rowfs_sources (added, tab, uri, options) VALUES (?1, ?2, ?3, ?4) "
                     "ON CONFLICT DO UPDATE SET options = ?4 RETURNING id",
                     source, id, error);
}

bool table_writer_retire_input(TableWriter *table, int64_t input, GError **error)
{
    table->touched = true;
    return retired_add_input(&table->retired, input, error);
}

bool table_writer_collect_retired(TableWriter *table, GError **error)
{
    if (!table->retired.pending)
        return true;
    bool keyed = table->key && table->row_count > 0;
    if ((keyed && !table_writer_use_key(table, error)) ||
        (table->named && !tree_writer_remove_retiring(table->named, error)))
        return false;
    int64_t key = keyed ? column_set_at(table->columns, table->key_index)->column.id : 0;
    return retired_collect(&table->retired, key, error);
}

static bool record_input(TableWriter *table, const InputSpec *input, GError **error)
{
    int64_t first_input, id;
    if (!retired_take_first_input(&table->retired, table->input.uri, &first_input, error) ||
        !object_writer_begin_input(table->objects, input->source, input->object, first_input, &id,
                                   error))
        return false;
    table->input.first_input = first_input ? first_input : id;
    return true;
}

static bool declare_input(TableWriter *table, const InputSpec *given, GError **error)
{
    InputSpec input = *given;
    table->input.column_count = given->column_count;
    table->edited_revision = 0;
    if (!unifier_declare(table->unifier, &input, error))
        return false;
    return table->merge ? merge_declare(table->merge, &input, error)
                        : cells_declare(table->cells, input.columns, input.column_count, error);
}

bool table_writer_begin_input(TableWriter *table, const InputSpec *input, GError **error)
{
    table->touched = true;
    g_free(table->input.uri);
    g_free(table->input.where);
    table->input.uri = g_strdup(uri_to_stored(table->draft->catalog, input->object->uri));
    table->input.where = g_strdup(input->where);
    table->input.source = input->source;
    table->input.accept = input->accept;
    table->input.accept_data = input->accept_data;
    table->input.has_stable_ids = input->has_stable_ids;
    table->input.position = 0;
    bool is_alike = input->has_last_columns && input->column_count == table->input.column_count;
    if (!is_alike && !declare_input(table, input, error))
        return false;
    table->input.has_key =
        input->key && column_set_find(table->columns, input->key, &table->input.key_index, NULL);
    if (merge_is_surveying(table->merge))
        return merge_survey_input(table->merge, error);
    return table_writer_collect_retired(table, error) && record_input(table, input, error);
}

static bool store_total(TableWriter *table, int64_t column, uint64_t count, uint64_t bytes,
                        GError **error)
{
    return query_run(table->draft->catalog, "INSERT INTO rowfs_totals VALUES (?2, ?3, ?1, ?4, ?5)",
                     ARGS(arg_int(table->id), arg_int(column), arg_int(count), arg_int(bytes)),
                     error);
}

static bool store_record(TableWriter *table, GError **error)
{
    table->draft->changed = true;
    for (guint i = 0; i < table->columns->all->len; i++) {
        const Column *column = &column_set_at(table->columns, i)->column;
        if (column->has_files &&
            !store_total(table, column->id, column->blob_count, column->blob_bytes, error))
            return false;
    }
    return store_total(table, 0, table->row_count, 0, error) &&
           query_run(table->draft->catalog,
                     "UPDATE rowfs_tables SET main_column = ?3, next_row = ?4, last_blob = ?5 "
                     "WHERE id = ?2",
                     ARGS(arg_int(table->id), arg_int(main_column(table)), arg_int(table->next_row),
                          arg_int(blob_writer_counts(table->blobs).last)),
                     error);
}

bool table_writer_settle(TableWriter *table, GError **error)
{
    if (!table_writer_flush(table, error) || !table_writer_collect_retired(table, error))
        return false;
    bool has_rest = table->retired.rows > 0;
    table->retired.rows = 0;
    return !has_rest || table_writer_delete_retired(table, error);
}

bool table_writer_finish(TableWriter *table, GError **error)
{
    Catalog *catalog = table->draft->catalog;
    table->spec->changed |= table->columns->has_converted && table->spec->paths;
    bool needs_view = !table->spec->id || table->columns->revision > 0;
    if (!cells_check_conditions(table->cells, error) || !table_writer_settle(table, error) ||
        (table->columns->all->len > 0 && !table_writer_use_key(table, error)) ||
        ((table->touched || table->rows_changed) && !store_record(table, error)) ||
        !tree_spec_store(table->spec, table->draft, error))
        return false;

    g_autoptr(Table) stored = table_get(catalog, table->spec->name, error);
    return stored && (!needs_view || schema_store_view(catalog, stored, error)) &&
           sketch_extend(catalog, stored, table->known_version, error) &&
           table_writer_finish_tree(table, stored, error);
}
