/* Makes and alters the SQL tables of rows, and their views. */
#include "catalog/db/schema.h"

#include "catalog/db/blob.h"
#include "catalog/db/column_type.h"
#include "catalog/db/connection.h"
#include "catalog/db/handle_tag.h"

#include <inttypes.h>
#include <string.h>

/* The temporary tables that a writer works with. */
static const char scratch_sql[] = {
#embed "scratch.sql"
    , 0};

bool schema_create_scratch(Catalog *catalog, GError **error)
{
    return query_execute(catalog, error, "%s", scratch_sql);
}

/* format.c has the pattern against which these statements are checked. */
bool schema_add_table(Catalog *catalog, int64_t table, const GPtrArray *fields, GError **error)
{
    g_autoptr(GString) more = g_string_new(NULL);
    for (guint i = 0; fields && i < fields->len; i++)
        g_string_append(g_string_append(more, ", "), fields->pdata[i]);
    catalog->has_views = false;
    return query_execute(catalog, error,
                         "CREATE TABLE rowfs_rows_%lld (version INTEGER PRIMARY KEY, id INTEGER, "
                         "added INTEGER, removed INTEGER, first_input INTEGER, identity%s);"
                         "CREATE INDEX rowfs_rows_%lld_by_id ON rowfs_rows_%lld (id);"
                         "CREATE INDEX rowfs_rows_%lld_by_removal ON rowfs_rows_%lld (removed, id) "
                         "WHERE removed NOT NULL",
                         table, more->str, table, table, table, table);
}

void schema_list_value(GPtrArray *fields, const Column *column)
{
    g_ptr_array_add(fields, g_strdup_printf("v%" PRId64 "%s", column->id,
                                            column_type_declaration(column->type)));
}

void schema_list_files(GPtrArray *fields, int64_t column)
{
    g_ptr_array_add(fields, g_strdup_printf("b%" PRId64, column));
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
    return query_execute(catalog, error, "DROP TABLE rowfs_rows_%lld", table) &&
           schema_add_table(catalog, table, fields, error);
}

/* SQLite cannot alter a type, but documents how to edit the statement that made a table, where no
 * stored value has to change. That takes no time for each row. */
static bool edit_declaration(Catalog *catalog, int64_t table, const Column *column,
                             ColumnType earlier, GError **error)
{
    int64_t version;
    catalog->has_views = false;
    return query_one(catalog, "PRAGMA main.schema_version", NULL, &version, error) &&
           query_edit_schema(
               catalog, error,
               "UPDATE main.sqlite_schema SET sql = rtrim(replace(rtrim(sql, ')') || ',', "
               "' v%lld%s,', ' v%lld%s,'), ',') || ')' WHERE name = 'rowfs_rows_%lld';"
               "PRAGMA main.schema_version = %lld; PRAGMA writable_schema = RESET",
               column->id, column_type_declaration(earlier), column->id,
               column_type_declaration(column->type), table, version + 1);
}

/* SQLite stores a whole number in a REAL column as an integer, which the type turns back. */
bool schema_set_type(Catalog *catalog, int64_t table, const Column *column, ColumnType earlier,
                     GError **error)
{
    return edit_declaration(catalog, table, column, earlier, error) &&
           (earlier != COLUMN_REAL ||
            query_execute(catalog, error,
                          "UPDATE rowfs_rows_%lld SET v%lld = CAST(v%lld AS REAL) "
                          "WHERE typeof(v%lld) = 'integer'",
                          table, column->id, column->id, column->id));
}

bool schema_column_is_empty(Catalog *catalog, int64_t table, const Column *column, bool *is_empty,
                            GError **error)
{
    g_autoptr(sqlite3_stmt) statement = query_compile(
        catalog, error, "SELECT 1 FROM rowfs_rows_%lld WHERE v%lld NOT NULL OR %c%lld NOT NULL",
        table, column->id, column->has_files ? 'b' : 'v', column->id);
    if (!statement)
        return false;
    g_auto(Query) query = query_start_prepared(catalog, statement, NULL);
    *is_empty = !query_next(&query);
    return query_ok(&query, error);
}

int64_t schema_table_of_name(const char *name)
{
    static const char prefix[] = "rowfs_rows_";
    return name && g_str_has_prefix(name, prefix) ? g_ascii_strtoll(name + strlen(prefix), NULL, 10)
                                                  : 0;
}

int64_t schema_column_of_result(sqlite3_stmt *statement, int index)
{
    const char *table = sqlite3_column_table_name(statement, index);
    const char *field = sqlite3_column_origin_name(statement, index);
    bool is_stored = field && schema_table_of_name(table) && field[0] == 'v';
    return is_stored ? g_ascii_strtoll(field + 1, NULL, 10) : 0;
}

bool schema_drop_view(Catalog *catalog, const char *name, GError **error)
{
    catalog->has_views = false;
    return query_execute(catalog, error,
                         "DROP VIEW IF EXISTS temp.\"%w\"; DROP VIEW IF EXISTS main.\"%w\"", name,
                         name);
}

bool schema_set_key(Catalog *catalog, int64_t table, const Column *column, GError **error)
{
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

/* Text and mixed columns with files show a handle where the value is too long for its row. Only a
 * plain column or a CAST has an affinity. */
static void append_shown(GString *sql, const Column *column, bool is_tagged)
{
    const char *tag = is_tagged ? handle_tag() : "";
    int64_t id = column->id;
    if (column->type == COLUMN_BLOB)
        append_sql(sql, "'%s" BLOB_HANDLE_PREFIX "' || b%lld", tag, id);
    else if (column->type == COLUMN_BLOB_LIST && is_tagged)
        append_sql(sql,
                   "replace(v%lld, '\":\"" BLOB_HANDLE_PREFIX "', '\":\"%s" BLOB_HANDLE_PREFIX "')",
                   id, tag);
    else if (column->has_files && column->type == COLUMN_TEXT)
        append_sql(sql, "CAST(coalesce(v%lld, '%s%s' || b%lld) AS TEXT)", id, tag,
                   is_tagged ? TAGGED_TEXT : BLOB_HANDLE_PREFIX, id);
    else if (column->has_files && (column->type == COLUMN_ANY || column->type == COLUMN_VECTOR))
        append_sql(sql, "coalesce(v%lld, '%s" BLOB_HANDLE_PREFIX "' || b%lld)", id, tag, id);
    else
        append_sql(sql, "v%lld", id);
}

/* Users' statements see the temporary views, whose handles are tagged; see handle_tag.h. */
static bool create_view(Catalog *catalog, const char *database, const Table *table,
                        const char *condition, GError **error)
{
    g_autoptr(GString) fields = g_string_new("id AS _rowid");
    for (guint i = 0; i < table->columns->len; i++) {
        const Column *column = &g_array_index(table->columns, Column, i);
        append_shown(g_string_append(fields, ", "), column, g_str_equal(database, "temp"));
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
