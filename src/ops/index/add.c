#include "ops/index/add.h"

#include "ops/index/update.h"

bool add_sources(const Indexer *indexer, const char *catalog, const char *table,
                 char *const *sources, const SourceOptions *options, WriteSummary *summary,
                 GError **error)
{
    g_autoptr(GPtrArray) listed =
        sources_resolve(reader_store(indexer->reader), sources, options, error);
    /* Listing under the lock, so that what another writer has read is never the newer. */
    g_autoptr(Update) update = listed ? update_begin(indexer, catalog, "add", error) : NULL;
    return update && sources_list(indexer, catalog, listed, error) &&
           sources_are_present(listed, error) &&
           update_table(update, table, options, listed, DIFF_ADD, error) &&
           update_commit(update, summary, error);
}

static bool refresh_table(const Indexer *indexer, Update *update, const Table *table,
                          GError **error)
{
    Catalog *catalog = update_catalog(update);
    g_autoptr(GPtrArray) sources = sources_load(catalog, table->id, error);
    return sources && sources_list(indexer, catalog_path(catalog), sources, error) &&
           update_table(update, table->name, &(SourceOptions){}, sources, DIFF_REFRESH, error);
}

static GPtrArray *tables_to_refresh(Catalog *catalog, const char *name, GError **error)
{
    if (!name)
        return table_list(catalog, error);
    Table *table = table_get(catalog, name, error);
    if (!table)
        return NULL;
    GPtrArray *tables = g_ptr_array_new_with_free_func((GDestroyNotify)table_free);
    g_ptr_array_add(tables, table);
    return tables;
}

bool refresh_tables(const Indexer *indexer, const char *catalog, const char *table,
                    WriteSummary *summary, GError **error)
{
    /* A writer would create a catalog that is missing. */
    Catalog *existing = catalog_open(catalog, error);
    if (!existing)
        return false;
    catalog_close(existing);

    g_autoptr(Update) update = update_begin(indexer, catalog, "refresh", error);
    g_autoptr(GPtrArray) tables =
        update ? tables_to_refresh(update_catalog(update), table, error) : NULL;
    if (!tables)
        return false;
    for (size_t i = 0; i < tables->len; i++)
        if (!refresh_table(indexer, update, tables->pdata[i], error))
            return false;
    return update_commit(update, summary, error);
}
