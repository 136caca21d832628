#include "catalog/db/schema.h"

#include "catalog/db/blob.h"
#include "catalog/db/connection.h"
#include "catalog/db/echo.h"

#include <inttypes.h>
#include <string.h>

static const char scratch_sql[] = {
#embed "scratch.sql"
    , 0};

/* Values have no declared type, so that SQLite converts none of them. */
#define ROWS_FIELDS                                                                             \
    "version INTEGER PRIMARY KEY, id INTEGER, added INTEGER, removed INTEGER, origin INTEGER, " \
    "identity, echoes"

bool schema_create_scratch(Catalog *catalog, GError **error)
{
    return query_execute(catalog, error, "%s", scratch_sql);
}

/* `more` has a comma before each field. */
static bool create_rows(Catalog *catalog, int64_t table, const char *more, GError **error)
{
    catalog->has_views = false;
    return query_execute(catalog, error,
                         "CREATE TABLE rowfs_rows_%lld (" ROWS_FIELDS "%s);"
                         "CREATE INDEX rowfs_rows_%lld_by_id ON rowfs_rows_%lld (id);"
                         "CREATE INDEX rowfs_rows_%lld_by_removal ON rowfs_rows_%lld (removed, id) "
                         "WHERE removed NOT NULL",
                         table, more, table, table, table, table);
}

bool schema_add_table(Catalog *catalog, int64_t table, GError **error)
{
    return create_rows(catalog, table, "", error);
}

void schema_list_value(GPtrArray *fields, int64_t column)
{
    g_ptr_array_add(fields, g_strdup_printf("v%" PRId64, column));
}

void schema_list_files(GPtrArray *fields, int64_t column)
{
    g_ptr_array_add(fields, g_strdup_printf("b%" PRId64, column));
    g_ptr_array_add(fields,
                    g_strdup_printf("h%" PRId64 " AS ('" BLOB_HANDLE_PREFIX "' || b%" PRId64 ")",
                                    column, column));
}

bool schema_add_fields(Catalog *catalog, int64_t table, const GPtrArray *fields, GError **error)
{
    for (guint i = 0; i < fields->len; i++) {
        catalog->has_views = false;
        if (!query_execute(catalog, error, "ALTER TABLE rowfs_rows_%lld ADD %s", table,
                           (const char *)fields->pdata[i]))
            return false;
    }
    return true;
}

/* SQLite drops no table while a statement is running. */
static bool is_running(Catalog *catalog)
{
    for (sqlite3_stmt *each = NULL; (each = sqlite3_next_stmt(catalog->db, each));)
        if (sqlite3_stmt_busy(each))
            return true;
    return false;
}

static bool has_rows(Catalog *catalog, int64_t table, bool *has, GError **error)
{
    g_auto(Query) query = query_start_rows(catalog, "SELECT 1 FROM rowfs_rows_%lld", table, NULL);
    *has = query_next(&query);
    return query_ok(&query, error);
}

bool schema_add_first_fields(Catalog *catalog, int64_t table, const GPtrArray *fields,
                             GError **error)
{
    bool is_used;
    if (!has_rows(catalog, table, &is_used, error))
        return false;
    if (is_used || is_running(catalog))
        return schema_add_fields(catalog, table, fields, error);
    g_autoptr(GString) all = g_string_new(NULL);
    for (guint i = 0; i < fields->len; i++)
        g_string_append(g_string_append(all, ", "), fields->pdata[i]);
    return query_execute(catalog, error, "DROP TABLE rowfs_rows_%lld", table) &&
           create_rows(catalog, table, all->str, error);
}

bool schema_drop_view(Catalog *catalog, const char *name, GError **error)
{
    catalog->has_views = false;
    return query_execute(catalog, error,
                         "DROP VIEW IF EXISTS temp.\"%w\"; DROP VIEW IF EXISTS main.\"%w\"", name,
                         name);
}

/* An index needs the values themselves. */
static bool store_echoes(Catalog *catalog, int64_t table, const Column *column, int64_t main_column,
                         GError **error)
{
    Echo echo = echo_of(column);
    g_autoptr(GString) value = g_string_new(NULL);
    echo_append_value(value, column, main_column);
    return echo == ECHO_NONE ||
           query_execute(
               catalog, error,
               "UPDATE rowfs_rows_%lld SET v%lld = %s, echoes = echoes - %d WHERE echoes & %d",
               table, column->id, value->str, echo, echo);
}

bool schema_set_key(Catalog *catalog, int64_t table, const Column *column, int64_t main_column,
                    GError **error)
{
    if (!store_echoes(catalog, table, column, main_column, error))
        return false;
    g_autoptr(sqlite3_stmt) repeated =
        query_compile(catalog, error,
                      "SELECT quote(v%lld) FROM rowfs_rows_%lld WHERE removed IS NULL "
                      "GROUP BY v%lld HAVING count(*) > 1 OR v%lld IS NULL",
                      column->id, table, column->id, column->id);
    if (!repeated)
        return false;
    g_auto(Query) query = query_start_prepared(catalog, repeated, NULL);
    if (query_next(&query))
        return fail(error, ERROR_INVALID,
                    "--key %s: each row needs a value of its own, but there are rows with %s",
                    column->name, query_text(&query, 0));
    return query_ok(&query, error) &&
           query_execute(catalog, error,
                         "DROP INDEX IF EXISTS rowfs_rows_%lld_by_key;"
                         "CREATE UNIQUE INDEX rowfs_rows_%lld_by_key ON rowfs_rows_%lld "
                         "(v%lld, iif(removed, version, 0))",
                         table, table, table, column->id);
}

/* An ordinary column with files shows a handle where it has no value. */
static void append_shown(GString *sql, const Column *column, int64_t main_column)
{
    if (column->type == COLUMN_BLOB) {
        append_sql(sql, "h%lld", column->id);
    } else if (column->has_files && column->type != COLUMN_BLOB_LIST) {
        echo_append_value(g_string_append(sql, "coalesce("), column, main_column);
        append_sql(sql, ", h%lld)", column->id);
    } else {
        echo_append_value(sql, column, main_column);
    }
}

static bool create_view(Catalog *catalog, const char *database, const Table *table,
                        const char *condition, GError **error)
{
    g_autoptr(GString) fields = g_string_new("id AS _rowid");
    for (guint i = 0; i < table->columns->len; i++) {
        const Column *column = &g_array_index(table->columns, Column, i);
        append_shown(g_string_append(fields, ", "), column, table->main_column);
        append_sql(fields, " AS \"%w\"", column->name);
    }
    return query_execute(catalog, error,
                         "DROP VIEW IF EXISTS %s.\"%w\"; CREATE VIEW %s.\"%w\" AS "
                         "SELECT %s, " ROW_SOURCE " AS _source FROM rowfs_rows_%lld r WHERE %s",
                         database, table->name, database, table->name, fields->str, table->id,
                         condition);
}

bool schema_store_view(Catalog *catalog, const Table *table, GError **error)
{
    catalog->has_views = false;
    return create_view(catalog, "main", table, "removed IS NULL", error);
}

bool schema_pin_views(Catalog *catalog, GError **error)
{
    if (catalog->has_views)
        return true;
    g_autoptr(GPtrArray) tables = table_list(catalog, error);
    if (!tables)
        return false;

    g_autoptr(GString) condition = g_string_new(NULL);
    append_sql(condition, "added <= %lld AND (removed IS NULL OR removed > %lld)", catalog->commit,
               catalog->commit);
    for (guint i = 0; i < tables->len; i++)
        if (!create_view(catalog, "temp", tables->pdata[i], condition->str, error))
            return false;
    catalog->has_views = true;
    return true;
}
