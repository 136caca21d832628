/* A table function whose rows are an array of Arg. */
#include "catalog/db/arg_rows.h"

#include "catalog/db/connection.h"
#include "catalog/db/virtual_table.h"

/* SQL text cannot make a pointer, so to a user's query the function has no rows. */
static const char pointer_type[] = "ArgRows";

enum {
    ARGUMENT,
    FIRST_VALUE
};

typedef struct {
    sqlite3_vtab_cursor base;
    const Arg *row;
    guint width, left;
} Cursor;

static int connect_table(sqlite3 *db, void *width, int, const char *const *, sqlite3_vtab **table,
                         char **)
{
    g_autoptr(GString) schema = g_string_new("CREATE TABLE x (argument HIDDEN");
    for (guint i = 0; i < GPOINTER_TO_UINT(width); i++)
        append_sql(schema, ", c%u", i);
    return virtual_connect(db, g_string_append_c(schema, ')')->str, NULL, NULL, table);
}

static int plan(sqlite3_vtab *, sqlite3_index_info *info)
{
    if (info->nConstraint != 1 || !info->aConstraint->usable)
        return SQLITE_CONSTRAINT;
    info->aConstraintUsage->argvIndex = 1;
    info->aConstraintUsage->omit = true;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *, sqlite3_vtab_cursor **cursor)
{
    *cursor = g_malloc0(sizeof(Cursor));
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor)
{
    g_free(cursor);
    return SQLITE_OK;
}

static int start(sqlite3_vtab_cursor *cursor, int, const char *, int, sqlite3_value **arguments)
{
    const ArgRows *rows = sqlite3_value_pointer(arguments[0], pointer_type);
    if (rows)
        *(Cursor *)cursor = (Cursor){*cursor, rows->values, rows->width, rows->count};
    return SQLITE_OK;
}

static int advance(sqlite3_vtab_cursor *base)
{
    Cursor *cursor = (Cursor *)base;
    cursor->row += cursor->width;
    cursor->left--;
    return SQLITE_OK;
}

static int has_ended(sqlite3_vtab_cursor *cursor)
{
    return ((Cursor *)cursor)->left == 0;
}

static int give(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int column)
{
    const Arg *value = &((Cursor *)cursor)->row[column - FIRST_VALUE];
    if (value->type == SQLITE_INTEGER)
        sqlite3_result_int64(context, value->integer);
    else if (value->type == SQLITE_FLOAT)
        sqlite3_result_double(context, value->real);
    else if (value->type == SQLITE_TEXT)
        sqlite3_result_text64(context, arg_content(value), value->size, SQLITE_STATIC, SQLITE_UTF8);
    else if (value->type == SQLITE_BLOB)
        sqlite3_result_blob64(context, arg_content(value), value->size, SQLITE_STATIC);
    return SQLITE_OK;
}

/* To drop or replace a module would abort the statements that are running, so each stays. */
const char *arg_rows_function(Catalog *catalog, guint width)
{
    static const sqlite3_module module = {
        .xConnect = connect_table,
        .xDisconnect = virtual_disconnect,
        .xBestIndex = plan,
        .xOpen = open_cursor,
        .xClose = close_cursor,
        .xFilter = start,
        .xNext = advance,
        .xEof = has_ended,
        .xColumn = give,
    };
    char *name = g_hash_table_lookup(catalog->arg_functions, GUINT_TO_POINTER(width));
    if (!name) {
        name = g_strdup_printf("rowfs_args_%u", width);
        g_hash_table_insert(catalog->arg_functions, GUINT_TO_POINTER(width), name);
        sqlite3_create_module(catalog->db, name, &module, GUINT_TO_POINTER(width));
    }
    return name;
}

void arg_rows_bind(sqlite3_stmt *statement, int index, ArgRows *rows)
{
    sqlite3_bind_pointer(statement, index, rows, pointer_type, NULL);
}
