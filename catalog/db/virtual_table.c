/* The methods that the virtual tables over a catalog share. */
#include "catalog/db/virtual_table.h"

#include "catalog/db/query.h"

int virtual_connect(sqlite3 *db, const char *schema, Catalog *catalog, void *data,
                    sqlite3_vtab **table)
{
    int status = sqlite3_declare_vtab(db, schema);
    if (status == SQLITE_OK)
        *table = g_memdup2(&(VirtualTable){.catalog = catalog, .data = data}, sizeof(VirtualTable));
    return status;
}

int virtual_fail(sqlite3_vtab *table, const GError *error)
{
    sqlite3_free(table->zErrMsg);
    table->zErrMsg = sqlite3_mprintf("%s", error->message);
    return SQLITE_ERROR;
}

int virtual_disconnect(sqlite3_vtab *table)
{
    sqlite3_free(table->zErrMsg);
    g_free(table);
    return SQLITE_OK;
}

int virtual_open(sqlite3_vtab *, sqlite3_vtab_cursor **cursor)
{
    *cursor = g_malloc0(sizeof(VirtualCursor));
    return SQLITE_OK;
}

int virtual_close(sqlite3_vtab_cursor *cursor)
{
    sqlite3_finalize(((VirtualCursor *)cursor)->rows);
    g_free(cursor);
    return SQLITE_OK;
}

int virtual_next(sqlite3_vtab_cursor *cursor)
{
    VirtualCursor *ours = (VirtualCursor *)cursor;
    int status = sqlite3_step(ours->rows);
    ours->ended = status != SQLITE_ROW;
    if (status == SQLITE_ROW || status == SQLITE_DONE)
        return SQLITE_OK;
    g_autoptr(GError) error = NULL;
    fail_sqlite(((VirtualTable *)cursor->pVtab)->catalog, &error);
    return virtual_fail(cursor->pVtab, error);
}

int virtual_eof(sqlite3_vtab_cursor *cursor)
{
    return ((VirtualCursor *)cursor)->ended;
}

int virtual_column(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int column)
{
    sqlite3_result_value(context, sqlite3_column_value(((VirtualCursor *)cursor)->rows, column));
    return SQLITE_OK;
}

int virtual_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *id)
{
    *id = sqlite3_column_int64(((VirtualCursor *)cursor)->rows, 0);
    return SQLITE_OK;
}
