#include "catalog/sql/user_sql.h"

#include "catalog/db/connection.h"
#include "catalog/db/query.h"
#include "catalog/db/table.h"
#include "catalog/sql/changes.h"
#include "catalog/sql/functions.h"
#include "catalog/sql/tokens.h"
#include "catalog/sql/topk_rewrite.h"
#include "catalog/sql/unveil.h"

#include <string.h>

#define ROWS_PREFIX "rowfs_rows_"

static bool fail_to_prepare(Catalog *catalog, sqlite3 *db, const char *sql, GError **error)
{
    if (db == catalog->db && sqlite3_errcode(db) != SQLITE_ERROR)
        return fail_sqlite(catalog, error);

    g_autoptr(GString) message = g_string_new(sqlite3_errmsg(db));
    bool no_table = g_str_has_prefix(message->str, "no such table");
    bool no_column = g_str_has_prefix(message->str, "no such column") ||
                     strstr(message->str, " has no column named ");
    g_autoptr(GPtrArray) tables = table_list(catalog, NULL);
    for (guint i = 0; tables && i < tables->len; i++) {
        const Table *table = tables->pdata[i];
        if (no_table)
            g_string_append_printf(message, "%s%s", i ? ", " : "; the tables are: ", table->name);
        if (no_column && strcasestr(sql, table->name)) {
            g_autofree char *names = table_column_names(table);
            g_string_append_printf(message, "; %s has: %s", table->name, names);
        }
    }
    return fail(error, no_table || no_column ? ERROR_NOT_FOUND : ERROR_INVALID, "%s", message->str);
}

static int note_rowid(void *tables, int action, const char *table, const char *column,
                      const char *database, const char *)
{
    if (action == SQLITE_READ && g_strcmp0(database, "temp") == 0 && g_str_equal(column, "ROWID"))
        g_ptr_array_add(tables, g_strdup(table));
    return SQLITE_OK;
}

static bool names_rowid(const char *sql)
{
    Tokens at = tokens_start(sql);
    for (; !tokens_take_end(&at); tokens_advance(&at))
        if (TOKENS_START_WITH(at, "rowid", "_rowid_", "oid"))
            return true;
    return false;
}

/* A table is a view here, and SQLite would give null for a view's rowid. */
static bool check_rowid(Catalog *catalog, const char *sql, GError **error)
{
    if (!names_rowid(sql))
        return true;
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(sqlite3_stmt) trial = NULL;
    sqlite3_set_authorizer(catalog->db, note_rowid, tables);
    sqlite3_prepare_v2(catalog->db, sql, -1, &trial, NULL);
    sqlite3_set_authorizer(catalog->db, NULL, NULL);
    for (guint i = 0; i < tables->len; i++) {
        g_autoptr(Table) table = table_get(catalog, tables->pdata[i], NULL);
        if (table && !table_column(table, "rowid", error))
            return false;
    }
    return true;
}

/* A mistake is reported of the text as it was written. */
static bool prepare(sqlite3 *db, const char *narrowed, const char *sql, sqlite3_stmt **statement)
{
    return (narrowed && sqlite3_prepare_v2(db, narrowed, -1, statement, NULL) == SQLITE_OK) ||
           sqlite3_prepare_v2(db, sql, -1, statement, NULL) == SQLITE_OK;
}

bool user_sql_prepare(Catalog *catalog, sqlite3 *db, const char *sql, sqlite3_stmt **statement,
                      const char **tail, GError **error)
{
    g_autofree char *unveiled = NULL;
    const char *rest;
    if ((db == catalog->db && !check_rowid(catalog, sql, error)) ||
        !unveil(catalog, sql, UNVEIL_FETCHING, &unveiled, &rest, error))
        return false;
    if (tail)
        *tail = rest;
    g_autofree char *narrowed = narrow(catalog, unveiled ? unveiled : sql);
    return prepare(db, narrowed, unveiled ? unveiled : sql, statement) ||
           fail_to_prepare(catalog, db, sql, error);
}

bool user_sql_output(Catalog *catalog, sqlite3_stmt *statement, int index, Output *output,
                     GError **error)
{
    *output = (Output){.is_computed = true};
    const char *origin = sqlite3_column_origin_name(statement, index);
    if (!origin || !origin[0] || !g_ascii_isdigit(origin[1]))
        return true;

    g_auto(Query) query =
        query_start(catalog, "SELECT type, width FROM rowfs_columns WHERE id = ?2",
                    ARGS(arg_int(g_ascii_strtoll(origin + 1, NULL, 10))));
    *output = (Output){};
    if (query_next(&query))
        *output = (Output){false, (ColumnType)query_int(&query, 0), (uint32_t)query_int(&query, 1)};
    return query_ok(&query, error);
}

typedef struct {
    GHashTable *functions; /* the names of the pure ones */
    GArray *tables;
    char *refusal;
} Guard;

static int refuse(Guard *guard, const char *reason, const char *name)
{
    if (!guard->refusal)
        guard->refusal = g_strconcat(reason, name, NULL);
    return SQLITE_DENY;
}

static int authorize_read(Guard *guard, const char *table, const char *database, const char *view)
{
    if (g_str_has_prefix(table, ROWS_PREFIX)) {
        int64_t id = g_ascii_strtoll(table + strlen(ROWS_PREFIX), NULL, 10);
        if (guard->tables)
            g_array_append_val(guard->tables, id);
        return SQLITE_OK;
    }
    if (g_ascii_strcasecmp(table, CHANGES_NAME) == 0) {
        if (guard->tables)
            g_array_append_val(guard->tables, (int64_t){ANY_TABLE});
        return SQLITE_OK;
    }
    /* The tables' views are temporary. A query's own WITH tables have no database, but neither has
     * a table of which no column is read. */
    bool internal = g_str_has_prefix(table, "rowfs_");
    bool stored =
        internal || g_str_has_prefix(table, "sqlite_") || g_strcmp0(database, "main") == 0;
    if (!stored || (internal && view) || g_str_has_prefix(table, "json_"))
        return SQLITE_OK;
    return refuse(guard, "only the catalog's tables can be read here, not ", table);
}

static int authorize(void *data, int action, const char *first, const char *second,
                     const char *database, const char *view)
{
    Guard *guard = data;
    switch (action) {
    case SQLITE_SELECT:
    case SQLITE_RECURSIVE:
        return SQLITE_OK;
    case SQLITE_READ:
        return authorize_read(guard, first, database, view);
    case SQLITE_FUNCTION:
        return g_hash_table_contains(guard->functions, second)
                   ? SQLITE_OK
                   : refuse(guard, "only pure functions can be called here, not ", second);
    default:
        return refuse(guard, "only a SELECT is allowed here", "");
    }
}

sqlite3_stmt *user_sql_prepare_pure(Catalog *catalog, const char *sql, GArray *tables,
                                    GError **error)
{
    /* SQLite sets up table functions on first use, with statements that the guard would refuse. */
    sqlite3 *db = catalog_db(catalog);
    g_autoptr(GHashTable) functions = functions_list(catalog, FUNCTIONS_PURE, error);
    if (!functions ||
        !query_run(catalog, "SELECT 1 FROM json_each, json_tree, " CHANGES_NAME "(0, 0) WHERE 0",
                   NULL, error))
        return NULL;

    g_autofree char *unveiled = NULL;
    const char *tail;
    if (!check_rowid(catalog, sql, error) ||
        !unveil(catalog, sql, UNVEIL_REFUSING, &unveiled, &tail, error))
        return NULL;
    g_autofree char *narrowed = narrow(catalog, unveiled ? unveiled : sql);

    Guard guard = {functions, tables, NULL};
    g_autoptr(sqlite3_stmt) first = NULL;
    g_autoptr(sqlite3_stmt) second = NULL;
    sqlite3_set_authorizer(db, authorize, &guard);
    bool prepared = prepare(db, narrowed, unveiled ? unveiled : sql, &first) &&
                    sqlite3_prepare_v2(db, tail, -1, &second, NULL) == SQLITE_OK;
    sqlite3_set_authorizer(db, NULL, NULL);

    g_autofree char *refusal = guard.refusal;
    if (refusal)
        fail(error, ERROR_INVALID, "%s", refusal);
    else if (!prepared)
        fail_to_prepare(catalog, db, sql, error);
    else if (!first || second || !sqlite3_stmt_readonly(first) || sqlite3_stmt_isexplain(first))
        fail(error, ERROR_INVALID, "only a single SELECT is allowed here");
    else
        return g_steal_pointer(&first);
    return NULL;
}
