/* Prepares, caches and runs statements, and turns SQLite's errors into rowfs's. */
#include "catalog/db/query.h"

#include "catalog/db/connection.h"

#include <inttypes.h>
#include <string.h>

Arg arg_text(const char *text)
{
    return text ? (Arg){.type = SQLITE_TEXT, .bytes = text, .size = strlen(text)} : arg_null();
}

Arg arg_bytes(GBytes *bytes)
{
    if (!bytes)
        return arg_null();
    Arg arg = {.type = SQLITE_BLOB};
    arg.bytes = g_bytes_get_data(bytes, &arg.size);
    return arg;
}

static int bind_arg(sqlite3_stmt *statement, int index, const Arg *arg)
{
    const void *bytes = arg_content(arg);
    switch (arg->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, index, arg->integer);
    case SQLITE_FLOAT:
        return sqlite3_bind_double(statement, index, arg->real);
    case SQLITE_TEXT:
        return sqlite3_bind_text64(statement, index, bytes, arg->size, SQLITE_STATIC, SQLITE_UTF8);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(statement, index, bytes, arg->size, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, index);
    }
}

Query query_start_prepared(Catalog *catalog, sqlite3_stmt *statement, const Arg *args)
{
    Query query = {catalog, statement, SQLITE_OK};
    int count = sqlite3_bind_parameter_count(statement);
    if (count > 0)
        query.status = sqlite3_bind_int64(statement, 1, catalog->commit);
    for (int i = 2; i <= count && args && args->type && query.status == SQLITE_OK; i++)
        query.status = bind_arg(statement, i, args++);
    return query;
}

typedef struct {
    const char *sql; /* only its address counts */
    int64_t table;
} StatementKey;

static guint hash_key(const void *data)
{
    const StatementKey *key = data;
    return g_direct_hash(key->sql) + (guint)key->table;
}

static gboolean keys_equal(const void *a, const void *b)
{
    const StatementKey *first = a, *second = b;
    return first->sql == second->sql && first->table == second->table;
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

GHashTable *query_cache_new(void)
{
    return g_hash_table_new_full(hash_key, keys_equal, g_free, finalize);
}

Query query_start_rows(Catalog *catalog, const char *sql, int64_t table, const Arg *args)
{
    StatementKey key = {sql, table};
    sqlite3_stmt *statement = g_hash_table_lookup(catalog->statements, &key);
    if (!statement) {
        g_autoptr(GString) text = g_string_new(NULL);
        if (table)
            append_sql(text, sql, table);
        int status = sqlite3_prepare_v3(catalog->db, table ? text->str : sql, -1,
                                        SQLITE_PREPARE_PERSISTENT, &statement, NULL);
        if (status != SQLITE_OK)
            return (Query){catalog, NULL, status};
        g_hash_table_insert(catalog->statements, g_memdup2(&key, sizeof key), statement);
    }
    return query_start_prepared(catalog, statement, args);
}

Query query_start(Catalog *catalog, const char *sql, const Arg *args)
{
    return query_start_rows(catalog, sql, 0, args);
}

bool query_next(Query *query)
{
    if (query->status == SQLITE_OK || query->status == SQLITE_ROW)
        query->status = sqlite3_step(query->statement);
    return query->status == SQLITE_ROW;
}

bool query_ok(const Query *query, GError **error)
{
    return query->status == SQLITE_OK || query->status == SQLITE_ROW ||
           query->status == SQLITE_DONE || fail_sqlite(query->catalog, error);
}

void query_clear(Query *query)
{
    sqlite3_reset(query->statement);
}

Arg query_arg(const Query *query, int column)
{
    Arg arg = {sqlite3_column_type(query->statement, column)};
    if (arg.type == SQLITE_INTEGER) {
        arg.integer = query_int(query, column);
    } else if (arg.type == SQLITE_FLOAT) {
        arg.real = sqlite3_column_double(query->statement, column);
    } else {
        arg.bytes = sqlite3_column_blob(query->statement, column);
        arg.size = (size_t)sqlite3_column_bytes(query->statement, column);
    }
    return arg;
}

GBytes *query_bytes(const Query *query, int column)
{
    if (query_is_null(query, column))
        return NULL;
    const void *bytes = sqlite3_column_blob(query->statement, column);
    return g_bytes_new(bytes, (size_t)sqlite3_column_bytes(query->statement, column));
}

bool query_equals(const Query *query, int column, const Arg *arg)
{
    Arg found = query_arg(query, column);
    if (found.type != arg->type)
        return false;
    if (arg->type == SQLITE_NULL)
        return true;
    if (arg->type == SQLITE_INTEGER)
        return found.integer == arg->integer;
    if (arg->type == SQLITE_FLOAT)
        return found.real == arg->real;
    return found.size == arg->size && memcmp(arg_content(&found), arg_content(arg), arg->size) == 0;
}

char *query_string(const Query *query, int column)
{
    const char *text = query_text(query, column);
    return g_strdup(text ? text : "");
}

bool query_run(Catalog *catalog, const char *sql, const Arg *args, GError **error)
{
    g_auto(Query) query = query_start(catalog, sql, args);
    query_next(&query);
    return query_ok(&query, error);
}

bool query_one(Catalog *catalog, const char *sql, const Arg *args, int64_t *value, GError **error)
{
    g_auto(Query) query = query_start(catalog, sql, args);
    *value = query_next(&query) ? query_int(&query, 0) : 0;
    return query_ok(&query, error);
}

bool query_insert(Catalog *catalog, const char *sql, const Arg *args, int64_t *id, GError **error)
{
    if (!query_run(catalog, sql, args, error))
        return false;
    *id = sqlite3_last_insert_rowid(catalog->db);
    return true;
}

uint64_t query_count_changes(Catalog *catalog)
{
    return (uint64_t)sqlite3_changes64(catalog->db);
}

static char *format_sql(const char *format, va_list arguments)
{
    char *formatted = sqlite3_vmprintf(format, arguments);
    if (!formatted)
        g_error("out of memory");
    char *sql = g_strdup(formatted);
    sqlite3_free(formatted);
    return sql;
}

sqlite3_stmt *query_compile(Catalog *catalog, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sql = format_sql(format, arguments);
    va_end(arguments);

    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(catalog->db, sql, -1, &statement, NULL) != SQLITE_OK)
        fail_sqlite(catalog, error);
    return statement;
}

bool query_execute(Catalog *catalog, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sql = format_sql(format, arguments);
    va_end(arguments);
    return sqlite3_exec(catalog->db, sql, NULL, NULL, NULL) == SQLITE_OK ||
           fail_sqlite(catalog, error);
}

bool query_edit_schema(Catalog *catalog, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sql = format_sql(format, arguments);
    va_end(arguments);

    sqlite3_db_config(catalog->db, SQLITE_DBCONFIG_DEFENSIVE, 0, NULL);
    sqlite3_db_config(catalog->db, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, NULL);
    bool edited = query_execute(catalog, error, "%s", sql);
    sqlite3_db_config(catalog->db, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 0, NULL);
    sqlite3_db_config(catalog->db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    return edited;
}

void append_sql(GString *sql, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *more = format_sql(format, arguments);
    va_end(arguments);
    g_string_append(sql, more);
}

static ErrorCode code_of_sqlite(int status)
{
    switch (status) {
    case SQLITE_BUSY:
        return ERROR_UNAVAILABLE;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        return ERROR_INVALID;
    case SQLITE_PERM:
    case SQLITE_READONLY:
        return ERROR_DENIED;
    case SQLITE_TOOBIG:
        return ERROR_UNSUPPORTED;
    default:
        return ERROR_FAILED;
    }
}

bool fail_sqlite(Catalog *catalog, GError **error)
{
    if (sqlite3_errcode(catalog->db) == SQLITE_NOTADB)
        return fail(error, ERROR_INVALID, "%s: not a rowfs catalog", catalog->path);
    return fail(error, code_of_sqlite(sqlite3_errcode(catalog->db)), "%s: %s", catalog->path,
                sqlite3_errmsg(catalog->db));
}

bool fail_damaged(Catalog *catalog, GError **error, const char *what, int64_t id)
{
    return fail(error, ERROR_INVALID, "%s: the catalog is damaged: %s %" PRId64 " is not valid",
                catalog->path, what, id);
}
