#include "write/condition.h"

#include "catalog/db/column_type.h"
#include "catalog/sql/user_sql.h"

#define NO_COLUMN "no such column: "

struct Condition {
    const ColumnSet *columns;
    int first_value;
    GPtrArray *awaited; /* of char *: the names that were no column when they were first met */

    sqlite3_stmt *statement;
    char *where;       /* that it tests */
    unsigned revision; /* of the columns that it takes */
};

Condition *condition_new(const ColumnSet *columns, int first_value)
{
    return g_memdup2(&(Condition){columns, first_value, g_ptr_array_new_with_free_func(g_free)},
                     sizeof(Condition));
}

void condition_free(Condition *condition)
{
    sqlite3_finalize(condition->statement);
    g_ptr_array_unref(condition->awaited);
    g_free(condition->where);
    g_free(condition);
}

/* A parameter has no affinity, and a CAST would turn a stray word among numbers into 0. A subquery
 * has the value of its first row, and the affinity of its last SELECT. */
static void append_column(GString *sql, const Column *column, guint parameter)
{
    const char *type = column_type_declaration(column->type);
    static const char *const declarations[] = {[FORM_BLOB] = DECLARE_BLOB,
                                               [FORM_TEXT] = DECLARE_TEXT,
                                               [FORM_MIXED] = DECLARE_MIXED,
                                               [FORM_LIST] = DECLARE_LIST};
    const char *declaration = declarations[fetch_values_of(column).form];
    if (declaration)
        append_sql(sql, ", %s(?%u)", declaration, parameter);
    else if (type[0])
        append_sql(sql, ", (SELECT ?%u UNION ALL SELECT CAST(NULL AS%s))", parameter, type);
    else
        append_sql(sql, ", ?%u", parameter);
    append_sql(sql, " AS \"%w\"", column->name);
}

static sqlite3_stmt *compile(const Condition *condition, GError **error)
{
    const ColumnSet *columns = condition->columns;
    g_autoptr(GString) sql = g_string_new(
        "SELECT 1 FROM (SELECT CAST(?2 AS INTEGER) AS _rowid, CAST(?3 AS TEXT) AS _source");
    for (guint i = 0; i < columns->all->len; i++)
        append_column(sql, &column_set_at(columns, i)->column, condition->first_value + i);
    for (guint i = 0; i < condition->awaited->len; i++)
        if (!column_set_find(columns, condition->awaited->pdata[i], &(guint){}, NULL))
            append_sql(sql, ", NULL AS \"%w\"", condition->awaited->pdata[i]);
    append_sql(sql, ") AS \"%w\" WHERE (%s\n)", columns->table_name, condition->where);
    return user_sql_prepare_pure(columns->catalog, sql->str, &(FetchOptions){FETCHING_REFUSED},
                                 NULL, error);
}

/* False unless the failure is over a column that is not yet awaited. */
static bool await_column(Condition *condition, const GError *failure)
{
    if (!g_str_has_prefix(failure->message, NO_COLUMN))
        return false;
    const char *table = condition->columns->table_name;
    const char *start = failure->message + strlen(NO_COLUMN);
    if (g_ascii_strncasecmp(start, table, strlen(table)) == 0 && start[strlen(table)] == '.')
        start += strlen(table) + 1;
    g_autofree char *name = g_strndup(start, strcspn(start, ";"));
    if (g_ptr_array_find_with_equal_func(condition->awaited, name, g_str_equal, NULL))
        return false;

    /* Said at once, since after a slip of the pen all the other inputs would be read in vain. */
    g_message("--where: there is no column %s so far; it is null until an input brings it", name);
    g_ptr_array_add(condition->awaited, g_steal_pointer(&name));
    return true;
}

sqlite3_stmt *condition_prepare(Condition *condition, const char *where, GError **error)
{
    if (condition->statement && condition->revision == condition->columns->revision &&
        strcmp(condition->where, where) == 0)
        return condition->statement;

    sqlite3_finalize(condition->statement);
    g_free(condition->where);
    condition->where = g_strdup(where);
    condition->revision = condition->columns->revision;
    GError *failure = NULL;
    while (!(condition->statement = compile(condition, &failure)) &&
           await_column(condition, failure))
        g_clear_error(&failure);
    if (failure)
        g_propagate_error(error, failure);
    return condition->statement;
}

bool condition_check_columns(const Condition *condition, GError **error)
{
    for (guint i = 0; i < condition->awaited->len; i++) {
        if (!column_set_find(condition->columns, condition->awaited->pdata[i], &(guint){}, error)) {
            g_prefix_error(error, "--where: ");
            return false;
        }
    }
    return true;
}
