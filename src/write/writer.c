#include "write/writer.h"

#include "catalog/folder.h"
#include "catalog/records.h"
#include "write/table_writer.h"

#include <string.h>

struct Writer {
    Draft *draft;
    ObjectWriter *objects;
    GPtrArray *tables; /* of TableWriter */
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
    };
    return writer;
}

void writer_free(Writer *writer)
{
    g_ptr_array_unref(writer->tables);
    object_writer_free(writer->objects);
    draft_free(writer->draft);
    g_free(writer);
}

Catalog *writer_catalog(Writer *writer)
{
    return writer->draft->catalog;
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
        if (strcmp(table->shape->name, name) == 0)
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
    return query_run(catalog,
                     "UPDATE rowfs_objects SET size = ?4, mtime = ?5 WHERE uri = ?2 AND etag = ?3",
                     ARGS(arg_text(uri_to_stored(catalog, stand_in->uri)), arg_text(stand_in->etag),
                          arg_int(object->size), arg_int(object->mtime)),
                     error);
}

bool writer_commit(Writer *writer, WriteSummary *summary, GError **error)
{
    Draft *draft = writer->draft;
    g_autoptr(GArray) changed = g_array_new(false, false, sizeof(int64_t));
    for (guint i = 0; i < writer->tables->len; i++) {
        TableWriter *table = writer->tables->pdata[i];
        if (!table_writer_finish(table, error))
            return false;
        if (table->rows_changed || table->shape->changed || table->columns->revision > 0)
            g_array_append_val(changed, table->id);
    }
    if (draft->changed &&
        (!folder_update_all(draft, changed, error) || !draft_commit(draft, error)))
        return false;
    *summary = (WriteSummary){draft->changed ? catalog_commit(draft->catalog) : 0, draft->inserted,
                              draft->updated, draft->deleted};
    return true;
}
