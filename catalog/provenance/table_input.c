/* Reads the records of a table's sources and inputs. */
#include "catalog/provenance/table_input.h"

#include "catalog/db/records.h"

static void source_clear(void *data)
{
    TableSource *source = data;
    g_free(source->uri);
    g_free(source->options);
}

static bool read_references(Catalog *catalog, TableInput *input, GError **error)
{
    g_auto(Query) query = query_start(
        catalog, "SELECT object FROM rowfs_references WHERE input = ?2", ARGS(arg_int(input->id)));
    while (query_next(&query)) {
        Object *object = object_get(catalog, query_int(&query, 0), error);
        if (!object)
            return false;
        g_ptr_array_add(input->references, object);
    }
    return query_ok(&query, error);
}

bool source_visit_inputs(Catalog *catalog, int64_t source, InputVisit visit, void *data,
                         GError **error)
{
    g_auto(Query) query = query_start(
        catalog,
        "SELECT i.id, i.id IN (SELECT input FROM rowfs_references), " OBJECT_SELECTION
        " FROM rowfs_inputs i JOIN rowfs_objects o ON o.id = object WHERE source = ?2 AND " LIVE
        " ORDER BY i.id",
        ARGS(arg_int(source)));
    while (query_next(&query)) {
        g_autoptr(Object) object = object_from_query(&query, 2);
        g_autoptr(GPtrArray) references = object_array_new();
        TableInput input = {query_int(&query, 0), object, references};
        if (query_int(&query, 1) && !read_references(catalog, &input, error))
            return false;
        visit(data, &input);
    }
    return query_ok(&query, error);
}

GArray *table_sources(Catalog *catalog, int64_t table, GError **error)
{
    g_autoptr(GArray) sources = g_array_new(false, true, sizeof(TableSource));
    g_array_set_clear_func(sources, source_clear);
    g_auto(Query) query = query_start(
        catalog,
        "SELECT id, uri, options FROM rowfs_sources WHERE tab = ?2 AND added <= ?1 ORDER BY id",
        ARGS(arg_int(table)));
    while (query_next(&query)) {
        TableSource source = {
            .id = query_int(&query, 0),
            .uri = uri_from_stored(catalog, query_text(&query, 1)),
            .options = query_string(&query, 2),
        };
        g_array_append_val(sources, source);
    }
    return query_ok(&query, error) ? g_steal_pointer(&sources) : NULL;
}
