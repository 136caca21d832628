/* The steps from format 1 to format 2. */
#include "catalog/db/upgrade.h"

#include "catalog/db/connection.h"
#include "catalog/db/format.h"
#include "catalog/db/query.h"
#include "catalog/db/schema.h"

static const char upgrade_sql[] = {
#embed "upgrade.sql"
    , 0};

/* With a writable schema, ALTER TABLE passes over the views of other programs that it cannot
 * resolve, instead of failing. */
static bool alter_tables(Catalog *catalog, GError **error)
{
    return query_edit_schema(catalog, error, "%s", upgrade_sql);
}

static bool store_views(Catalog *catalog, GError **error)
{
    g_autoptr(GPtrArray) tables = table_list(catalog, error);
    for (guint i = 0; tables && i < tables->len; i++)
        if (!schema_store_view(catalog, tables->pdata[i], error))
            return false;
    return tables != NULL;
}

/* They run in this order. One that fills a new table or column goes just before the last. */
static bool (*const steps[])(Catalog *, GError **) = {
    alter_tables, format_complete, upgrade_rows, store_views, upgrade_record_edits, format_verify,
};

bool upgrade_run(Catalog *catalog, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        if (!steps[i](catalog, error)) {
            g_prefix_error(error, "cannot upgrade to format %d: ", FORMAT_CURRENT);
            return false;
        }
    }
    return true;
}
