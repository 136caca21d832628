#include "sql/statement.h"

#include "base/error.h"
#include "catalog/user_sql.h"

struct Statement {
    sqlite3_stmt *prepared; /* NULL if the script held none */
    size_t count;
    GStrv columns;
    Value *row;
};

/* A table is a view, so SQLite itself turns down most writes, in words that would mislead. */
static bool is_about_a_write(const char *message)
{
    return g_regex_match_simple("^cannot modify |^use DROP VIEW |to a view$|may not be "
                                "(altered|indexed)$|^cannot (rename|drop) columns? .* view ",
                                message, G_REGEX_RAW, 0);
}

Statement *statement_prepare(Catalog *catalog, const char **script, GError **error)
{
    g_autoptr(Statement) statement = g_new0(Statement, 1);
    g_autoptr(GError) cause = NULL;
    if (!user_sql_prepare(catalog, *script, &statement->prepared, script, &cause) &&
        !is_about_a_write(cause->message)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    if (cause || !sqlite3_stmt_readonly(statement->prepared)) {
        fail(error, ERROR_UNSUPPORTED,
             "SQL on a catalog is read-only; change it with 'rowfs add', 'refresh' or 'folder'");
        return NULL;
    }

    statement->count = (size_t)sqlite3_column_count(statement->prepared);
    statement->columns = g_new0(char *, statement->count + 1);
    for (size_t i = 0; i < statement->count; i++)
        statement->columns[i] = g_strdup(sqlite3_column_name(statement->prepared, (int)i));
    statement->row = g_new(Value, statement->count);
    return g_steal_pointer(&statement);
}

void statement_free(Statement *statement)
{
    sqlite3_finalize(statement->prepared);
    g_strfreev(statement->columns);
    g_free(statement->row);
    g_free(statement);
}

size_t statement_column_count(const Statement *statement)
{
    return statement->count;
}

const char *const *statement_columns(const Statement *statement)
{
    return (const char *const *)statement->columns;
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

bool statement_step(Statement *statement, const Value **row, GError **error)
{
    int status = statement->prepared ? sqlite3_step(statement->prepared) : SQLITE_DONE;
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        return fail(error, ERROR_FAILED, "%s",
                    sqlite3_errmsg(sqlite3_db_handle(statement->prepared)));

    for (size_t i = 0; status == SQLITE_ROW && i < statement->count; i++)
        statement->row[i] = value_of(sqlite3_column_value(statement->prepared, (int)i));
    *row = status == SQLITE_ROW ? statement->row : NULL;
    return true;
}
