#include "sql/query.h"

#include "base/error.h"

struct Query {
    sqlite3_stmt *statement; /* NULL if the script held none */
    size_t count;
    GStrv columns;
    Value *row;
};

static bool refuse_write(GError **error)
{
    return fail(error, ERROR_UNSUPPORTED,
                "SQL on a catalog is read-only; change it with 'rowfs add', 'refresh' or 'folder'");
}

/* A table is a view, so SQLite itself turns down most writes, in words that would mislead. */
static bool is_about_a_write(const char *message)
{
    return g_regex_match_simple("^cannot modify |^use DROP VIEW |to a view$|may not be "
                                "(altered|indexed)$|^cannot (rename|drop) columns? .* view ",
                                message, G_REGEX_RAW, 0);
}

Query *query_prepare(Catalog *catalog, const char **script, GError **error)
{
    g_autoptr(Query) query = g_new0(Query, 1);
    sqlite3 *db = catalog_db(catalog);
    if (sqlite3_prepare_v2(db, *script, -1, &query->statement, script) != SQLITE_OK) {
        if (is_about_a_write(sqlite3_errmsg(db)))
            refuse_write(error);
        else
            fail(error, ERROR_INVALID, "%s", sqlite3_errmsg(db));
        return NULL;
    }
    if (!sqlite3_stmt_readonly(query->statement)) {
        refuse_write(error);
        return NULL;
    }

    query->count = (size_t)sqlite3_column_count(query->statement);
    query->columns = g_new0(char *, query->count + 1);
    for (size_t i = 0; i < query->count; i++)
        query->columns[i] = g_strdup(sqlite3_column_name(query->statement, (int)i));
    query->row = g_new(Value, query->count);
    return g_steal_pointer(&query);
}

void query_free(Query *query)
{
    sqlite3_finalize(query->statement);
    g_strfreev(query->columns);
    g_free(query->row);
    g_free(query);
}

size_t query_column_count(const Query *query)
{
    return query->count;
}

const char *const *query_columns(const Query *query)
{
    return (const char *const *)query->columns;
}

static Value value_of(sqlite3_value *value)
{
    int type = sqlite3_value_type(value);
    if (type == SQLITE_NULL)
        return (Value){.type = VALUE_NULL};
    if (type == SQLITE_INTEGER)
        return value_integer(sqlite3_value_int64(value));
    if (type == SQLITE_FLOAT)
        return value_real(sqlite3_value_double(value));

    const void *bytes = sqlite3_value_blob(value);
    return (Value){.type = type == SQLITE_TEXT ? VALUE_TEXT : VALUE_BYTES,
                   .bytes = bytes ? bytes : "",
                   .size = (size_t)sqlite3_value_bytes(value)};
}

bool query_step(Query *query, const Value **row, GError **error)
{
    int status = query->statement ? sqlite3_step(query->statement) : SQLITE_DONE;
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        return fail(error, ERROR_FAILED, "%s", sqlite3_errmsg(sqlite3_db_handle(query->statement)));

    for (size_t i = 0; status == SQLITE_ROW && i < query->count; i++)
        query->row[i] = value_of(sqlite3_column_value(query->statement, (int)i));
    *row = status == SQLITE_ROW ? query->row : NULL;
    return true;
}
