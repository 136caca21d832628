#include "sql/insertion.h"

#include "catalog/db/query.h"
#include "catalog/sql/operand.h"
#include "sql/definition.h"
#include "sql/parameters.h"
#include "sql/writable.h"
#include "write/classes.h"
#include "write/value_handles.h"

#include <inttypes.h>

/* A query's result has it, and it cannot be set. The same goes for `_rowid`, which is no column. */
static bool is_left_out(const Column *column)
{
    return g_str_equal(column->name, "_source");
}

bool insertion_create_table(const Insertion *insertion, Writer *writer, GError **error)
{
    const GArray *given = arrow_rows_columns(insertion->rows);
    g_autoptr(GArray) columns = g_array_new(false, false, sizeof(Column));
    for (guint i = 0; i < given->len; i++) {
        Column column = g_array_index(given, Column, i);
        column.is_own = true;
        if (!is_left_out(&column))
            g_array_append_val(columns, column);
    }
    if (columns->len == 0)
        return fail(error, ERROR_USAGE, "%s: the data has no columns", insertion->table);
    Definition definition = {DEFINE_CREATE, .table = (char *)insertion->table, .columns = columns,
                             .key = (char *)insertion->key, .inline_limit = -1};
    return definition_apply(&definition, writer, error);
}

static const char *what_it_holds(ColumnType type)
{
    return type == COLUMN_BLOB ? "blobs" : type == COLUMN_BLOB_LIST ? "lists of blobs" : "no blobs";
}

/* A column of no type may have only nulls; the rows will tell. */
static bool check_column(const Table *table, const Column *given, GHashTable *seen, GError **error)
{
    const Column *column = table_column(table, given->name, error);
    if (!column || !classes_check(column, given, error))
        return false;
    if (!g_hash_table_add(seen, (void *)column))
        return fail(error, ERROR_INVALID, "%s.%s: the data has this column twice", table->name,
                    column->name);
    return given->type < COLUMN_BLOB || given->type == column->type ||
           fail(error, ERROR_INVALID, "%s.%s: holds %s, but the data has %s", table->name,
                column->name, what_it_holds(column->type), what_it_holds(given->type));
}

static sqlite3_stmt *prepare(const Insertion *insertion, sqlite3 *db, Catalog *catalog,
                             GError **error)
{
    g_autoptr(Table) table = table_get(catalog, insertion->table, error);
    if (!table)
        return NULL;
    const GArray *columns = arrow_rows_columns(insertion->rows);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) sql = g_string_new(NULL);
    g_autoptr(GString) values = g_string_new("NULL");
    append_sql(sql, "INSERT INTO \"%w\" (_rowid", table->name);
    for (guint i = 0; i < columns->len; i++) {
        const Column *column = &g_array_index(columns, Column, i);
        if (is_left_out(column))
            continue;
        if (!check_column(table, column, seen, error))
            return NULL;
        append_sql(sql, ", \"%w\"", column->name);
        append_sql(values, ", ?%u", i + 1);
    }
    append_sql(sql, ") VALUES (%s)", values->str);

    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(db, sql->str, -1, &statement, NULL) != SQLITE_OK)
        fail(error, ERROR_FAILED, "%s: %s", table->name, sqlite3_errmsg(db));
    return statement;
}

static bool insert_row(sqlite3_stmt *statement, Access *access, const GArray *columns,
                       const Row *row, GError **error)
{
    Catalog *catalog = access->catalog;
    for (size_t i = 0; i < row->count; i++) {
        const Value *value = &row->values[i];
        if (value->blob_count > 0)
            sqlite3_bind_text(statement, (int)i + 1,
                              value_to_handles(catalog, value, value->blobs->key != NULL), -1,
                              g_free);
        else if (!is_left_out(&g_array_index(columns, Column, i)) &&
                 !value_bind(value, statement, (int)i + 1, error))
            return false;
    }
    bool is_inserted = writable_step(statement, &access->tally, error);
    sqlite3_reset(statement);
    operand_forget_handles(catalog);
    return is_inserted;
}

bool insertion_run(const Insertion *insertion, sqlite3 *writable, Access *access, GError **error)
{
    g_autoptr(sqlite3_stmt) statement = prepare(insertion, writable, access->catalog, error);
    if (!statement) {
        error_blame_caller(error);
        return false;
    }
    const GArray *columns = arrow_rows_columns(insertion->rows);
    BuiltRow *row;
    for (uint64_t number = 0; arrow_rows_next(insertion->rows, &row, error); number++) {
        if (!row)
            return true;
        if (!insert_row(statement, access, columns, &row->row, error)) {
            g_prefix_error(error, "row %" PRIu64 ": ", number);
            return false;
        }
    }
    return false;
}
