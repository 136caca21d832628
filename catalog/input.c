#include "catalog/input.h"

#include "catalog/connection.h"
#include "catalog/records.h"

static void input_clear(void *data)
{
    TableInput *input = data;
    object_unref(input->object);
    g_ptr_array_unref(input->references);
}

static void source_clear(void *data)
{
    TableSource *source = data;
    g_free(source->uri);
    g_free(source->options);
    g_array_unref(source->inputs);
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

static bool read_inputs(Catalog *catalog, TableSource *source, GError **error)
{
    g_auto(Query) query =
        query_start(catalog,
                    "SELECT i.id, " OBJECT_FIELDS " FROM rowfs_inputs i JOIN rowfs_objects o "
                    "ON o.id = object WHERE source = ?2 AND " LIVE " ORDER BY i.id",
                    ARGS(arg_int(source->id)));
    while (query_next(&query)) {
        TableInput input = {query_int(&query, 0), object_from_query(&query, 1), object_array_new()};
        g_array_append_val(source->inputs, input);
        if (!read_references(catalog, &input, error))
            return false;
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
            .inputs = g_array_new(false, true, sizeof(TableInput)),
        };
        g_array_set_clear_func(source.inputs, input_clear);
        g_array_append_val(sources, source);
        if (!read_inputs(catalog, &source, error))
            return NULL;
    }
    return query_ok(&query, error) ? g_steal_pointer(&sources) : NULL;
}

char *catalog_pack_directory(const char *path)
{
    g_autofree char *real = connection_real_path(path);
    return g_strconcat(real, ".packs", NULL);
}
