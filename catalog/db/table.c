/* Reads the descriptions of tables and their columns. */
#include "catalog/db/table.h"

#include "catalog/db/query.h"

#include <string.h>

void column_clear(void *column)
{
    g_free(((Column *)column)->name);
    g_free(((Column *)column)->class_names);
}

void table_free(Table *table)
{
    g_clear_pointer(&table->columns, g_array_unref);
    g_free(table->name);
    g_free(table->key);
    g_free(table->storage);
    g_free(table);
}

static bool read_total(Catalog *catalog, int64_t table, int64_t column, uint64_t *count,
                       uint64_t *bytes, GError **error)
{
    g_auto(Query) query =
        query_start(catalog,
                    "SELECT count, bytes FROM rowfs_totals "
                    "WHERE tab = ?2 AND col = ?3 AND added <= ?1 ORDER BY added DESC",
                    ARGS(arg_int(table), arg_int(column)));
    if (query_next(&query)) {
        *count = (uint64_t)query_int(&query, 0);
        *bytes = (uint64_t)query_int(&query, 1);
    }
    return query_ok(&query, error);
}

GArray *table_read_columns(Catalog *catalog, int64_t table, GError **error)
{
    g_autoptr(GArray) columns = g_array_new(false, true, sizeof(Column));
    g_array_set_clear_func(columns, column_clear);
    g_auto(Query) query = query_start(catalog,
                                      "SELECT id, name, type, width, has_files, holds, is_own, "
                                      "is_required, class_names FROM rowfs_columns "
                                      "WHERE tab = ?2 AND added <= ?1 ORDER BY id",
                                      ARGS(arg_int(table)));
    while (query_next(&query)) {
        Column column = {
            .id = query_int(&query, 0),
            .type = (ColumnType)query_int(&query, 2),
            .width = (uint32_t)query_int(&query, 3),
            .has_files = query_int(&query, 4) != 0,
            .holds = (Holds)query_int(&query, 5),
            .is_own = query_int(&query, 6) != 0,
            .is_required = query_int(&query, 7) != 0,
        };
        if (column.type > COLUMN_BLOB_LIST || column.holds > HOLDS_VIEWS) {
            fail_damaged(catalog, error, "column", column.id);
            return NULL;
        }
        if (column.has_files &&
            !read_total(catalog, table, column.id, &column.blob_count, &column.blob_bytes, error))
            return NULL;
        column.name = query_string(&query, 1);
        column.class_names = g_strdup(query_text(&query, 8));
        g_array_append_val(columns, column);
    }
    return query_ok(&query, error) ? g_steal_pointer(&columns) : NULL;
}

/* All of them, or the one of that name. */
static GPtrArray *read_tables(Catalog *catalog, const char *name, GError **error)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func((GDestroyNotify)table_free);
    g_auto(Query) query = query_start(
        catalog,
        "SELECT id, name, main_column, key, coalesce(inline_limit, -1), storage "
        "FROM rowfs_tables WHERE " LIVE " AND (?2 IS NULL OR name = ?2 COLLATE NOCASE) ORDER BY id",
        ARGS(arg_text(name)));
    while (query_next(&query)) {
        Table *table = g_new0(Table, 1);
        table->id = query_int(&query, 0);
        table->name = query_string(&query, 1);
        table->main_column = query_int(&query, 2);
        table->key = g_strdup(query_text(&query, 3));
        table->inline_limit = query_int(&query, 4);
        table->storage = g_strdup(query_text(&query, 5));
        g_ptr_array_add(tables, table);

        uint64_t unused;
        if (!read_total(catalog, table->id, 0, &table->row_count, &unused, error) ||
            !(table->columns = table_read_columns(catalog, table->id, error)))
            return NULL;
    }
    return query_ok(&query, error) ? g_steal_pointer(&tables) : NULL;
}

GPtrArray *table_list(Catalog *catalog, GError **error)
{
    return read_tables(catalog, NULL, error);
}

Table *table_get(Catalog *catalog, const char *name, GError **error)
{
    g_autoptr(GPtrArray) found = read_tables(catalog, name, error);
    if (!found)
        return NULL;
    if (found->len > 0)
        return g_ptr_array_steal_index(found, 0);

    g_auto(Query) query = query_start(
        catalog, "SELECT coalesce(group_concat(name, ', '), 'none') FROM rowfs_tables WHERE " LIVE,
        NULL);
    query_next(&query);
    if (query_ok(&query, error))
        fail(error, ERROR_NOT_FOUND, "%s: no such table: %s; the tables are: %s",
             catalog_path(catalog), name, query_text(&query, 0));
    return NULL;
}

bool table_has_row(Catalog *catalog, int64_t table, int64_t row, bool *has, GError **error)
{
    g_auto(Query) query =
        query_start_rows(catalog, "SELECT 1 FROM rowfs_rows_%lld WHERE id = ?2 AND " LIVE, table,
                         ARGS(arg_int(row)));
    *has = query_next(&query);
    return query_ok(&query, error);
}

const Column *table_column(const Table *table, const char *name, GError **error)
{
    for (guint i = 0; i < table->columns->len; i++)
        if (g_ascii_strcasecmp(g_array_index(table->columns, Column, i).name, name) == 0)
            return &g_array_index(table->columns, Column, i);
    g_autofree char *names = table_column_names(table);
    fail(error, ERROR_NOT_FOUND, "no such column: %s; %s has: %s", name, table->name, names);
    return NULL;
}

bool table_has_struct(const Table *table, const char *name)
{
    size_t length = strlen(name);
    for (guint i = 0; i < table->columns->len; i++) {
        const char *dotted = g_array_index(table->columns, Column, i).name;
        if (g_ascii_strncasecmp(dotted, name, length) == 0 && dotted[length] == '.')
            return true;
    }
    return false;
}

char *table_column_names(const Table *table)
{
    GString *names = g_string_new("_rowid, ");
    for (guint i = 0; i < table->columns->len; i++)
        g_string_append_printf(names, "%s, ", g_array_index(table->columns, Column, i).name);
    return g_string_free(g_string_append(names, "_source"), false);
}
