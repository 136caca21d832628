/* A commit as a whole: its tables, their views and folders, and its savepoint. */
#include "write/writer.h"

#include "catalog/db/records.h"
#include "catalog/db/schema.h"
#include "catalog/sql/functions.h"
#include "catalog/sql/operand.h"
#include "catalog/tree/folder.h"
#include "write/edit.h"
#include "write/merge_base.h"
#include "write/table_writer.h"

#include <inttypes.h>
#include <string.h>

struct Writer {
    Draft *draft;
    ObjectWriter *objects;
    GPtrArray *tables; /* of TableWriter */
    GArray *changed;   /* of int64_t: the tables that folders must read again */
    uint64_t orphaned_views;

    struct {
        GPtrArray *tables; /* of TableMark, as `tables` was; NULL if there is no mark */
        Draft draft;
        uint64_t orphaned_views;
    } mark;
};

Writer *writer_begin(const char *path, const char *operation, GError **error)
{
    Draft *draft = draft_begin(path, operation, error);
    if (!draft)
        return NULL;
    Writer *writer = g_new(Writer, 1);
    *writer = (Writer){
        .draft = draft,
        .objects = object_writer_new(draft->catalog),
        .tables = g_ptr_array_new_with_free_func((GDestroyNotify)table_writer_free),
        .changed = g_array_new(false, false, sizeof(int64_t)),
    };
    return writer;
}

void writer_free(Writer *writer)
{
    g_ptr_array_unref(writer->tables);
    g_clear_pointer(&writer->mark.tables, g_ptr_array_unref);
    g_array_unref(writer->changed);
    object_writer_free(writer->objects);
    draft_free(writer->draft);
    g_free(writer);
}

Catalog *writer_catalog(Writer *writer)
{
    return writer->draft->catalog;
}

Draft *writer_draft(Writer *writer)
{
    return writer->draft;
}

bool writer_put_object(Writer *writer, Object *object, int64_t *id, GError **error)
{
    return object_writer_put(writer->objects, object, id, error);
}

bool writer_remove_folder(Writer *writer, const char *name, GError **error)
{
    return folder_remove(writer->draft, name, error);
}

bool writer_set_folder(Writer *writer, const char *name, const char *query, char *const *paths,
                       const char *ext, GError **error)
{
    for (guint i = 0; i < writer->tables->len; i++)
        if (!table_writer_flush(writer->tables->pdata[i], error))
            return false;
    return folder_set(writer->draft, name, query, paths, ext, error);
}

static TableWriter *find_or_open(Writer *writer, const char *name, GError **error)
{
    for (guint i = 0; i < writer->tables->len; i++) {
        TableWriter *table = writer->tables->pdata[i];
        if (strcmp(table->spec->name, name) == 0)
            return table;
    }
    TableWriter *table = table_writer_open(writer->draft, writer->objects, name, error);
    if (table)
        g_ptr_array_add(writer->tables, table);
    return table;
}

TableWriter *writer_table(Writer *writer, const char *name, const TableSettings *settings,
                          GError **error)
{
    TableWriter *table = find_or_open(writer, name, error);
    return table && (!settings || table_writer_configure(table, settings, error)) ? table : NULL;
}

bool writer_repin(Writer *writer, const Object *stand_in, const Object *object, GError **error)
{
    Catalog *catalog = writer->draft->catalog;
    records_forget(catalog);
    return query_run(catalog,
                     "UPDATE rowfs_objects SET uri = ?4, etag = ?5, size = ?6, mtime = ?7 "
                     "WHERE uri = ?2 AND etag = ?3",
                     ARGS(arg_text(uri_to_stored(catalog, stand_in->uri)), arg_text(stand_in->etag),
                          arg_text(uri_to_stored(catalog, object->uri)), arg_text(object->etag),
                          arg_int(object->size), arg_int(object->mtime)),
                     error);
}

bool writer_drop_table(Writer *writer, const Table *table, GError **error)
{
    Catalog *catalog = writer->draft->catalog;
    TableWriter *dropped = find_or_open(writer, table->name, error);
    if (!dropped || !table_writer_finish(dropped, error) ||
        !tree_spec_remove(dropped->spec, writer->draft, error))
        return false;
    writer->draft->deleted += dropped->row_count;
    g_array_append_val(writer->changed, table->id);
    g_ptr_array_remove(writer->tables, dropped);

    const Arg *id = ARGS(arg_int(table->id));
    return query_run(catalog, "UPDATE rowfs_tables SET removed = ?1 WHERE id = ?2", id, error) &&
           query_run(catalog,
                     "UPDATE rowfs_blobs SET removed = ?1 WHERE tab = ?2 AND removed IS NULL", id,
                     error) &&
           query_run(catalog,
                     "UPDATE rowfs_inputs SET removed = ?1 WHERE removed IS NULL AND "
                     "source IN (SELECT id FROM rowfs_sources WHERE tab = ?2)",
                     id, error) &&
           merge_base_forget_table(catalog, table->id, error) &&
           views_drop_table(catalog, table->id, error) &&
           schema_drop_view(catalog, table->name, error);
}

static TableWriter *open_by_id(Writer *writer, int64_t id, GError **error)
{
    g_auto(Query) query = query_start(
        writer->draft->catalog, "SELECT name FROM rowfs_tables WHERE id = ?2", ARGS(arg_int(id)));
    g_autofree char *name = query_next(&query) ? query_string(&query, 0) : g_strdup("");
    return query_ok(&query, error) ? find_or_open(writer, name, error) : NULL;
}

static bool follow_target(Writer *writer, const StaleView *view, GError **error)
{
    Catalog *catalog = writer->draft->catalog;
    TargetState state;
    g_auto(Operand) value = {OPERAND_STORED};
    TableWriter *table = open_by_id(writer, view->table, error);
    if (!table || !table_writer_flush(table, error) ||
        !view_look(catalog, view->target, &state, error) ||
        (state.blob && (!blob_get(catalog, state.blob, &value.blob, error) ||
                        !operand_complete(catalog, &value, error))))
        return false;

    writer->orphaned_views += !state.row_exists;
    BlobValue blob = {value.blob.descriptor, value.ext};
    Assignment assignment = {true, value_blobs(&blob, state.blob ? 1 : 0),
                             state.row_exists ? view->target : (ViewTarget){}};
    return edit_update_one(table, view->cell, &assignment, error);
}

static bool settle_tables(Writer *writer, GError **error)
{
    for (guint i = 0; i < writer->tables->len; i++) {
        TableWriter *table = writer->tables->pdata[i];
        if (!table_writer_settle(table, error))
            return false;
        table->views.are_known = false;
    }
    return true;
}

/* Updating a view changes its row too. No view follows another view, so the loop ends. */
bool writer_settle(Writer *writer, GError **error)
{
    for (guint count = 1; count > 0;) {
        g_autoptr(GArray) stale =
            settle_tables(writer, error) ? views_take_stale(writer->draft->catalog, error) : NULL;
        if (!stale)
            return false;
        count = stale->len;
        for (guint i = 0; i < count; i++)
            if (!follow_target(writer, &g_array_index(stale, StaleView, i), error))
                return false;
    }
    return true;
}

bool writer_mark(Writer *writer, GError **error)
{
    /* The tables' views must be older than the savepoint, or a rollback would drop them. */
    Catalog *catalog = writer->draft->catalog;
    catalog_db(catalog);
    if (!query_execute(catalog, error, "%sSAVEPOINT mark",
                       writer->mark.tables ? "RELEASE mark;" : ""))
        return false;

    g_clear_pointer(&writer->mark.tables, g_ptr_array_unref);
    writer->mark.tables = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < writer->tables->len; i++)
        g_ptr_array_add(writer->mark.tables, table_writer_mark(writer->tables->pdata[i]));
    writer->mark.draft = *writer->draft;
    writer->mark.orphaned_views = writer->orphaned_views;
    return true;
}

bool writer_return_to_mark(Writer *writer)
{
    const GPtrArray *marks = writer->mark.tables;
    Catalog *catalog = writer->draft->catalog;

    /* SQLite answers some failures of the disk by rolling everything back itself. */
    if (!marks || writer->tables->len < marks->len || sqlite3_get_autocommit(catalog_db(catalog)))
        return false;
    g_ptr_array_set_size(writer->tables, (int)marks->len);
    for (guint i = 0; i < marks->len; i++)
        if (!table_writer_return_to(writer->tables->pdata[i], marks->pdata[i]))
            return false;

    *writer->draft = writer->mark.draft;
    writer->orphaned_views = writer->mark.orphaned_views;
    object_writer_forget(writer->objects);
    records_forget(catalog);
    return query_execute(catalog, NULL, "ROLLBACK TO mark");
}

bool writer_commit(Writer *writer, WriteSummary *summary, GError **error)
{
    Draft *draft = writer->draft;
    GArray *changed = writer->changed;
    if (!writer_settle(writer, error))
        return false;
    for (guint i = 0; i < writer->tables->len; i++) {
        TableWriter *table = writer->tables->pdata[i];
        if (!table_writer_finish(table, error))
            return false;
        if (table->rows_changed || table->spec->changed || table->columns->revision > 0)
            g_array_append_val(changed, table->id);
    }
    if (draft->changed &&
        (!folder_update_all(draft, changed, error) || !draft_commit(draft, error)))
        return false;
    if (writer->orphaned_views > 0)
        g_message("%" PRIu64 " %s null: the row that %s followed is gone", writer->orphaned_views,
                  writer->orphaned_views == 1 ? "view became" : "views became",
                  writer->orphaned_views == 1 ? "it" : "each");
    *summary = (WriteSummary){draft->changed ? catalog_commit(draft->catalog) : 0, draft->inserted,
                              draft->updated, draft->deleted};
    return true;
}
