#include "catalog/sql/user_sql.h"

#include "catalog/db/connection.h"
#include "catalog/db/query.h"
#include "catalog/db/schema.h"
#include "catalog/sql/changes.h"
#include "catalog/sql/functions.h"
#include "catalog/sql/topk_rewrite.h"

#include <string.h>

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
    /* SQLite 3.40 also says this of some valid statements, after it has merged their views. */
    if (g_str_has_prefix(message->str, "ON clause references") &&
        (strcasestr(sql, "RIGHT") || strcasestr(sql, "FULL")))
        g_string_append(message, "; write a RIGHT or FULL JOIN as WITH ... AS MATERIALIZED");
    return fail(error, no_table || no_column ? ERROR_NOT_FOUND : ERROR_INVALID, "%s", message->str);
}

/* Gives the text to run in place of `statement`, or NULL if it can run as it was written. */
static bool rewrite(Catalog *catalog, sqlite3_stmt *statement, const FetchOptions *options,
                    char **rewritten, GError **error)
{
    const char *sql = statement ? sqlite3_sql(statement) : "";
    g_autofree char *fetching = NULL;
    if (!fetch_rewrite(catalog, sql, options, &fetching, error))
        return false;
    *rewritten = topk_rewrite(catalog, fetching ? fetching : sql);
    if (!*rewritten)
        *rewritten = g_steal_pointer(&fetching);
    return true;
}

static bool prepare_again(sqlite3_stmt **statement, const char *rewritten, GError **error)
{
    if (!rewritten)
        return true;
    sqlite3 *db = sqlite3_db_handle(*statement);
    sqlite3_finalize(*statement);
    return sqlite3_prepare_v2(db, rewritten, -1, statement, NULL) == SQLITE_OK ||
           fail(error, ERROR_UNSUPPORTED,
                "rowfs cannot give this statement the bytes of its blobs (%s); write it with fewer "
                "levels, TABLE.COLUMN names, and numbers in ORDER BY",
                sqlite3_errmsg(db));
}

/* The text is first prepared as it was written, so that a mistake is reported of that. */
bool user_sql_prepare(Catalog *catalog, sqlite3 *db, const char *sql, sqlite3_stmt **statement,
                      const char **tail, GError **error)
{
    g_autoptr(sqlite3_stmt) prepared = NULL;
    g_autofree char *rewritten = NULL;
    if (sqlite3_prepare_v2(db, sql, -1, &prepared, tail) != SQLITE_OK)
        return fail_to_prepare(catalog, db, sql, error);
    FetchOptions options = {FETCHING_ALLOWED, .is_write = db != catalog->db};
    if (!rewrite(catalog, prepared, &options, &rewritten, error) ||
        !prepare_again(&prepared, rewritten, error))
        return false;
    *statement = g_steal_pointer(&prepared);
    return true;
}

bool user_sql_vector_width(Catalog *catalog, sqlite3_stmt *statement, int index, uint32_t *width,
                           GError **error)
{
    int64_t column = schema_column_of_result(statement, index), found = 0;
    bool is_known = !column || query_one(catalog, "SELECT width FROM rowfs_columns WHERE id = ?2",
                                         ARGS(arg_int(column)), &found, error);
    *width = (uint32_t)found;
    return is_known;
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
    int64_t id = schema_table_of_name(table);
    if (id) {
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

static sqlite3_stmt *prepare_guarded(Catalog *catalog, const char *sql, Guard *guard,
                                     GError **error)
{
    g_autoptr(sqlite3_stmt) first = NULL;
    g_autoptr(sqlite3_stmt) second = NULL;
    const char *tail;
    sqlite3_set_authorizer(catalog->db, authorize, guard);
    bool prepared = sqlite3_prepare_v2(catalog->db, sql, -1, &first, &tail) == SQLITE_OK &&
                    sqlite3_prepare_v2(catalog->db, tail, -1, &second, NULL) == SQLITE_OK;
    sqlite3_set_authorizer(catalog->db, NULL, NULL);

    g_autofree char *refusal = guard->refusal;
    if (refusal)
        fail(error, ERROR_INVALID, "%s", refusal);
    else if (!prepared)
        fail_to_prepare(catalog, catalog->db, sql, error);
    else if (!first || second || !sqlite3_stmt_readonly(first) || sqlite3_stmt_isexplain(first))
        fail(error, ERROR_INVALID, "only a single SELECT is allowed here");
    else
        return g_steal_pointer(&first);
    return NULL;
}

sqlite3_stmt *user_sql_prepare_pure(Catalog *catalog, const char *sql, const FetchOptions *options,
                                    GArray *tables, GError **error)
{
    /* SQLite sets up table functions on first use, with statements that the guard would refuse. */
    catalog_db(catalog);
    g_autoptr(GHashTable) functions = functions_list(catalog, FUNCTIONS_PURE, error);
    if (!functions ||
        !query_run(catalog, "SELECT 1 FROM json_each, json_tree, " CHANGES_NAME "(0, 0) WHERE 0",
                   NULL, error))
        return NULL;

    g_autoptr(sqlite3_stmt) statement =
        prepare_guarded(catalog, sql, &(Guard){functions, tables}, error);
    g_autofree char *rewritten = NULL;
    return statement && rewrite(catalog, statement, options, &rewritten, error) &&
                   prepare_again(&statement, rewritten, error)
               ? g_steal_pointer(&statement)
               : NULL;
}
