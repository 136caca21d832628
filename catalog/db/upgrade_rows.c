/* Rebuilds the tables of rows of format 1, whose columns have no declared types. */
#include "catalog/db/upgrade.h"

#include "catalog/db/column_type.h"
#include "catalog/db/schema.h"

/* Format 1 left out a manifest's `uri`, `offset` and `length` where the row's main blob had the
 * same, and set a bit in `echoes`. Of a URI it stored how many bytes of its end to take. */
static void append_value(GString *sql, const Column *column, int64_t main_column)
{
    static const char *const names[] = {"uri", "offset", "length"};
    for (size_t bit = 0; main_column && bit < G_N_ELEMENTS(names); bit++) {
        if (!g_str_equal(column->name, names[bit]))
            continue;
        append_sql(sql, ", iif(echoes & %d, (SELECT ", 1 << bit);
        if (bit == 0)
            append_sql(sql, "CAST(substr(CAST(uri AS BLOB), -v%lld) AS TEXT)", column->id);
        else
            g_string_append(sql, names[bit]);
        append_sql(sql,
                   " FROM rowfs_blobs b LEFT JOIN rowfs_objects o ON o.id = object "
                   "WHERE b.id = b%lld), v%lld)",
                   main_column, column->id);
        return;
    }
    append_sql(sql, ", v%lld", column->id);
}

/* Gives each column the type that it would have if its values were written today. `select` has the
 * row's version, and then each column's value and, if it has files, its blob. */
static bool infer_types(Catalog *catalog, GArray *columns, const char *select, GError **error)
{
    g_autoptr(sqlite3_stmt) statement = query_compile(catalog, error, "%s", select);
    if (!statement)
        return false;
    Column *all = (Column *)columns->data;
    g_autofree TypeInference *types = g_new(TypeInference, columns->len);
    for (guint i = 0; i < columns->len; i++)
        types[i] = (TypeInference){all[i].type, all[i].type != COLUMN_ANY,
                                   all[i].type == COLUMN_ANY && !all[i].is_own};

    g_auto(Query) rows = query_start_prepared(catalog, statement, NULL);
    while (query_next(&rows)) {
        int field = 1;
        for (guint i = 0; i < columns->len; field += 1 + all[i++].has_files) {
            Arg value = query_arg(&rows, field);
            if (column_type_is_scalar(all[i].type))
                column_type_infer(&types[i], &value,
                                  all[i].has_files && !query_is_null(&rows, field + 1));
        }
    }
    bool worked = query_ok(&rows, error);
    for (guint i = 0; worked && i < columns->len; i++) {
        all[i].type = types[i].type;
        worked = query_run(catalog, "UPDATE rowfs_columns SET type = ?3 WHERE id = ?2",
                           ARGS(arg_int(all[i].id), arg_int(all[i].type)), error);
    }
    return worked;
}

static char *read_key_index(Catalog *catalog, int64_t table, GError **error)
{
    g_auto(Query) query = query_start(
        catalog, "SELECT sql FROM sqlite_schema WHERE name = 'rowfs_rows_' || ?2 || '_by_key'",
        ARGS(arg_int(table)));
    g_autofree char *sql = query_next(&query) ? query_string(&query, 0) : g_strdup("");
    return query_ok(&query, error) ? g_steal_pointer(&sql) : NULL;
}

/* The legacy way to rename a table leaves alone the views that name it. */
static bool set_aside(Catalog *catalog, int64_t table, GError **error)
{
    return query_execute(catalog, error,
                         "DROP INDEX IF EXISTS rowfs_rows_%lld_by_id;"
                         "DROP INDEX IF EXISTS rowfs_rows_%lld_by_removal;"
                         "PRAGMA legacy_alter_table = ON;"
                         "ALTER TABLE rowfs_rows_%lld RENAME TO rowfs_old_rows;"
                         "PRAGMA legacy_alter_table = OFF",
                         table, table, table);
}

static bool rebuild(Catalog *catalog, int64_t table, int64_t main_column, GError **error)
{
    g_autoptr(GArray) columns = table_read_columns(catalog, table, error);
    g_autofree char *key_index = columns ? read_key_index(catalog, table, error) : NULL;
    if (!key_index || !set_aside(catalog, table, error))
        return false;

    g_autoptr(GString) values = g_string_new(NULL);
    for (guint i = 0; i < columns->len; i++) {
        const Column *column = &g_array_index(columns, Column, i);
        append_value(values, column, main_column);
        if (column->has_files)
            append_sql(values, ", b%lld", column->id);
    }
    g_autofree char *select =
        g_strconcat("SELECT version", values->str, " FROM rowfs_old_rows", NULL);
    if (!infer_types(catalog, columns, select, error))
        return false;

    g_autoptr(GPtrArray) fields = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < columns->len; i++) {
        const Column *column = &g_array_index(columns, Column, i);
        schema_list_value(fields, column);
        if (column->has_files)
            schema_list_files(fields, column->id);
    }
    return schema_add_table(catalog, table, fields, error) &&
           query_execute(catalog, error,
                         "INSERT INTO rowfs_rows_%lld SELECT version, id, added, removed, origin, "
                         "identity%s FROM rowfs_old_rows; DROP TABLE rowfs_old_rows; %s",
                         table, values->str, key_index);
}

/* A table that was dropped has its rows until gc, so it is rebuilt too. */
bool upgrade_rows(Catalog *catalog, GError **error)
{
    for (int64_t table = 0, main_column;;) {
        if (!query_one(catalog,
                       "SELECT min(t.id) FROM rowfs_tables t JOIN sqlite_schema s "
                       "ON s.name = 'rowfs_rows_' || t.id WHERE t.id > ?2",
                       ARGS(arg_int(table)), &table, error))
            return false;
        if (!table)
            return true;
        if (!query_one(catalog, "SELECT main_column FROM rowfs_tables WHERE id = ?2",
                       ARGS(arg_int(table)), &main_column, error) ||
            !rebuild(catalog, table, main_column, error))
            return false;
    }
}
