/* query.h - the catalog's own SQL. A Query holds its failure until it is asked:
 *
 *     g_auto(Query) query = query_start(catalog, "SELECT ... ?2", ARGS(arg_int(id)));
 *     while (query_next(&query))
 *         ...
 *     return query_ok(&query, error);
 *
 * In every statement ?1 is the connection's commit, and the arguments start at ?2. They are not
 * copied, so their bytes must outlive the query. */
#pragma once

#include "base/error.h"
#include "catalog/db/catalog.h"

/* The condition for a record that exists as of the connection's commit. */
#define LIVE "added <= ?1 AND (removed IS NULL OR removed > ?1)"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

typedef struct {
    int type; /* SQLITE_INTEGER and so on; 0 ends a list */
    int64_t integer;
    double real;
    const void *bytes;
    size_t size;
} Arg;

#define ARGS(...) ((const Arg[]){__VA_ARGS__, {0}})

static inline Arg arg_null(void)
{
    return (Arg){.type = SQLITE_NULL};
}

static inline Arg arg_int(int64_t integer)
{
    return (Arg){.type = SQLITE_INTEGER, .integer = integer};
}

/* 0 gives null. */
static inline Arg arg_id(int64_t id)
{
    return id ? arg_int(id) : arg_null();
}

/* Of text or bytes. Never NULL, which SQLite would take for null rather than empty. */
static inline const void *arg_content(const Arg *arg)
{
    return arg->bytes ? arg->bytes : "";
}

/* In these two, NULL gives null. */
Arg arg_text(const char *text);
Arg arg_bytes(GBytes *bytes);

typedef struct {
    Catalog *catalog;
    sqlite3_stmt *statement;
    int status;
} Query;

/* `sql` is a constant, prepared once a connection. One statement runs only once at a time. */
Query query_start(Catalog *catalog, const char *sql, const Arg *args);

/* The same, where `sql` names a table's rows as rowfs_rows_%lld. */
Query query_start_rows(Catalog *catalog, const char *sql, int64_t table, const Arg *args);

/* The same for a statement from query_compile(). `args` may be NULL in all three. */
Query query_start_prepared(Catalog *catalog, sqlite3_stmt *statement, const Arg *args);

/* False at the end, or on failure. */
bool query_next(Query *query);

bool query_ok(const Query *query, GError **error);

void query_clear(Query *query);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Query, query_clear)

/* Columns of the current row. Null gives 0 or NULL. */
static inline int64_t query_int(const Query *query, int column)
{
    return sqlite3_column_int64(query->statement, column);
}

static inline const char *query_text(const Query *query, int column)
{
    return (const char *)sqlite3_column_text(query->statement, column);
}

static inline bool query_is_null(const Query *query, int column)
{
    return sqlite3_column_type(query->statement, column) == SQLITE_NULL;
}

/* Its bytes last until the next row. */
Arg query_arg(const Query *query, int column);

GBytes *query_bytes(const Query *query, int column);

/* Of the same type and value. */
bool query_equals(const Query *query, int column, const Arg *arg);

/* A copy that is never NULL. */
char *query_string(const Query *query, int column);

/* Runs a constant statement for its effect. */
bool query_run(Catalog *catalog, const char *sql, const Arg *args, GError **error);

/* The first value of its first row; 0 if there is none. */
bool query_one(Catalog *catalog, const char *sql, const Arg *args, int64_t *value, GError **error);

/* The id of the record that an INSERT makes. */
bool query_insert(Catalog *catalog, const char *sql, const Arg *args, int64_t *id, GError **error);

/* The records that the last statement wrote. */
uint64_t query_count_changes(Catalog *catalog);

/* These two take the formats of sqlite3_mprintf(), where "%w" quotes a name. */
sqlite3_stmt *query_compile(Catalog *catalog, GError **error, const char *format, ...);
bool query_execute(Catalog *catalog, GError **error, const char *format, ...);

/* As query_execute(), with a writable sqlite_schema. */
bool query_edit_schema(Catalog *catalog, GError **error, const char *format, ...);

void append_sql(GString *sql, const char *format, ...);

/* Sets `error` from SQLite's last one, and returns false. */
bool fail_sqlite(Catalog *catalog, GError **error);

/* For a catalog whose records make no sense. */
bool fail_damaged(Catalog *catalog, GError **error, const char *what, int64_t id);
