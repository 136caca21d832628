/* sqlite_table.c - asks a database for its tables, and for their columns and keys. */
#include "import/sqlite/sqlite_table.h"

#include "base/error.h"
#include "catalog/db/query.h"

#include <string.h>

/* A column that is not declared a BLOB is still one if it holds one within so many rows. */
#define SAMPLE_ROWS 1000

void sqlite_table_free(SqliteTable *table)
{
    g_array_unref(table->columns);
    g_array_unref(table->key);
    g_string_chunk_free(table->texts);
    g_free(table);
}

/* All the cells, row after row, that a query about a table gives. */
static GPtrArray *query_cells(Database *database, const char *sql, const char *table,
                              GError **error)
{
    g_autoptr(DatabaseQuery) query = database_prepare(database, sql, error);
    if (!query)
        return NULL;
    if (table)
        sqlite3_bind_text(query, 1, table, -1, SQLITE_STATIC);

    g_autoptr(GPtrArray) cells = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    int status;
    while ((status = sqlite3_step(query)) == SQLITE_ROW) {
        size_t size;
        for (int i = 0; i < sqlite3_column_count(query); i++)
            g_ptr_array_add(cells, g_strdup(database_bytes(query, i, &size)));
    }
    if (status != SQLITE_DONE) {
        database_fail(database, error);
        return NULL;
    }
    return g_steal_pointer(&cells);
}

static Column *column_named(const SqliteTable *table, const char *name)
{
    for (size_t i = 0; i < table->columns->len; i++)
        if (g_ascii_strcasecmp(g_array_index(table->columns, Column, i).name, name) == 0)
            return &g_array_index(table->columns, Column, i);
    return NULL;
}

/* By SQLite's rules of affinity, and the names that other databases have for a BLOB. */
static ColumnType type_of(const char *declared)
{
    static const struct {
        const char *part;
        ColumnType type;
    } rules[] = {
        {"INT", COLUMN_INTEGER}, {"CHAR", COLUMN_TEXT}, {"CLOB", COLUMN_TEXT},
        {"TEXT", COLUMN_TEXT},   {"BLOB", COLUMN_BLOB}, {"BINARY", COLUMN_BLOB},
        {"BYTEA", COLUMN_BLOB},  {"REAL", COLUMN_REAL}, {"FLOA", COLUMN_REAL},
        {"DOUB", COLUMN_REAL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        if (strstr(declared, rules[i].part))
            return rules[i].type;
    return COLUMN_ANY;
}

static bool sample_type(Database *database, const SqliteTable *table, Column *column,
                        GError **error)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    append_sql(sql,
               "SELECT 1 FROM (SELECT typeof(\"%w\") AS type FROM \"%w\" LIMIT %d) "
               "WHERE type = 'blob' LIMIT 1",
               column->name, table->name, SAMPLE_ROWS);
    g_autoptr(GPtrArray) found = query_cells(database, sql->str, NULL, error);
    if (found && found->len > 0)
        column->type = COLUMN_BLOB;
    return found != NULL;
}

static bool read_columns(Database *database, SqliteTable *table, GError **error)
{
    g_autoptr(GPtrArray) cells = query_cells(
        database, "SELECT name, upper(type), pk > 0, hidden > 0 FROM pragma_table_xinfo(?)",
        table->name, error);
    if (!cells)
        return false;
    for (char **row = (char **)cells->pdata; *row; row += 4) {
        Column column = {.name = g_string_chunk_insert(table->texts, row[0]),
                         .type = type_of(row[1])};
        bool is_key = *row[2] == '1';
        bool is_generated = *row[3] == '1';
        if (is_key && column.type == COLUMN_BLOB) /* a UUID or digest, not a file */
            column.type = COLUMN_ANY;
        if (!is_key && column.type != COLUMN_BLOB && !sample_type(database, table, &column, error))
            return false;
        column.has_files = column.type == COLUMN_BLOB;
        table->can_seek &= !is_generated;
        g_array_append_val(table->columns, column);
    }
    return true;
}

static bool find_rowid(SqliteTable *table, GError **error)
{
    static const char *const names[] = {"rowid", "_rowid_", "oid"};
    for (size_t i = 0; i < G_N_ELEMENTS(names) && !table->rowid; i++)
        table->rowid = column_named(table, names[i]) ? NULL : names[i];
    return table->rowid || fail(error, ERROR_UNSUPPORTED, "its columns hide its rowid");
}

/* An INTEGER PRIMARY KEY is the rowid, and has no index. Any other key is preferred to the rowid,
 * which VACUUM may change, unless it needs a collation that only its owner has. */
static bool read_key(Database *database, SqliteTable *table, GError **error)
{
    g_autoptr(GPtrArray) cells = query_cells(
        database,
        "SELECT part.name, part.coll, upper(part.coll) IN ('BINARY', 'NOCASE', 'RTRIM') "
        "FROM pragma_index_list(?) AS list, pragma_index_xinfo(list.name) AS part "
        "WHERE list.origin = 'pk' AND part.key ORDER BY part.seqno",
        table->name, error);
    if (!cells)
        return false;
    for (char **row = (char **)cells->pdata; *row; row += 3) {
        if (*row[2] != '1' && table->rowid) {
            g_array_set_size(table->key, 0);
            break;
        }
        KeyColumn part = {g_string_chunk_insert(table->texts, row[0]),
                          g_string_chunk_insert(table->texts, row[1])};
        g_array_append_val(table->key, part);
    }
    return true;
}

static void name_joint_key(SqliteTable *table)
{
    g_autoptr(GString) name = g_string_new("_key");
    while (column_named(table, name->str))
        g_string_append_c(name, '_');
    table->joint_key = g_string_chunk_insert(table->texts, name->str);
}

static SqliteTable *table_read(Database *database, const char *name, bool has_rowid, GError **error)
{
    g_autoptr(SqliteTable) table = g_new0(SqliteTable, 1);
    table->texts = g_string_chunk_new(1024);
    table->name = g_string_chunk_insert(table->texts, name);
    table->columns = g_array_new(FALSE, FALSE, sizeof(Column));
    table->key = g_array_new(FALSE, FALSE, sizeof(KeyColumn));
    table->can_seek = has_rowid;
    if (!read_columns(database, table, error) || (has_rowid && !find_rowid(table, error)) ||
        !read_key(database, table, error))
        return NULL;
    if (table->key->len > 1)
        name_joint_key(table);
    return g_steal_pointer(&table);
}

static bool has_files(const SqliteTable *table)
{
    for (size_t i = 0; i < table->columns->len; i++)
        if (g_array_index(table->columns, Column, i).has_files)
            return true;
    return false;
}

static bool mark_files(SqliteTable *table, char *const *names, GError **error)
{
    for (; names && *names; names++) {
        Column *column = column_named(table, *names);
        if (!column) {
            g_autoptr(GString) known = g_string_new(NULL);
            for (size_t i = 0; i < table->columns->len; i++)
                g_string_append_printf(known, "%s%s", i > 0 ? ", " : "",
                                       g_array_index(table->columns, Column, i).name);
            return fail(error, ERROR_NOT_FOUND, "%s has no column %s; it has: %s", table->name,
                        *names, known->str);
        }
        column->has_files = true;
    }
    return true;
}

static void fail_choice(const GPtrArray *cells, const char *wanted, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < cells->len; i += 2)
        g_string_append_printf(names, "%s%s", i > 0 ? ", " : "", (char *)cells->pdata[i]);
    if (cells->len == 0)
        fail(error, ERROR_NOT_FOUND, "the database has no tables");
    else if (wanted)
        fail(error, ERROR_NOT_FOUND,
             "no ordinary table is named %s, and views are not read; there are: %s", wanted,
             names->str);
    else
        fail(error, ERROR_FAILED, "choose one of its tables with --table: %s", names->str);
}

SqliteTable *sqlite_table_choose(Database *database, const SourceOptions *options, GError **error)
{
    g_autoptr(GPtrArray) cells =
        query_cells(database,
                    "SELECT name, wr FROM pragma_table_list WHERE type = 'table' "
                    "AND substr(name, 1, 7) != 'sqlite_' ORDER BY name",
                    NULL, error);
    if (!cells)
        return NULL;

    g_autoptr(SqliteTable) chosen = NULL;
    size_t candidates = 0;
    for (char **row = (char **)cells->pdata; *row && candidates < 2; row += 2) {
        if (options->table && g_ascii_strcasecmp(options->table, row[0]) != 0)
            continue;
        g_autoptr(SqliteTable) table = table_read(database, row[0], *row[1] == '0', error);
        if (!table) {
            g_prefix_error(error, "table %s: ", row[0]);
            return NULL;
        }
        if ((options->table || cells->len == 2 || has_files(table)) && candidates++ == 0)
            chosen = g_steal_pointer(&table);
    }
    if (candidates != 1) {
        fail_choice(cells, options->table, error);
        return NULL;
    }
    return mark_files(chosen, options->blobs, error) ? g_steal_pointer(&chosen) : NULL;
}
