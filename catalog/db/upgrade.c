/* The steps from format 1 to format 2. */
#include "catalog/db/upgrade.h"

#include "catalog/db/connection.h"
#include "catalog/db/format.h"
#include "catalog/db/query.h"

static const char upgrade_sql[] = {
#embed "upgrade.sql"
    , 0};

/* With a writable schema, ALTER TABLE passes over the views of other programs that it cannot
 * resolve, instead of failing. */
static bool alter_tables(Catalog *catalog, GError **error)
{
    sqlite3_db_config(catalog->db, SQLITE_DBCONFIG_DEFENSIVE, 0, NULL);
    sqlite3_db_config(catalog->db, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, NULL);
    bool altered = query_execute(catalog, error, "%s", upgrade_sql);
    sqlite3_db_config(catalog->db, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 0, NULL);
    sqlite3_db_config(catalog->db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    return altered;
}

/* They run in this order. One that fills a new table or column goes just before the last. */
static bool (*const steps[])(Catalog *, GError **) = {
    alter_tables,
    format_complete,
    format_verify,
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
