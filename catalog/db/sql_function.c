/* What the implementations of SQL functions share. */
#include "catalog/db/sql_function.h"

#include "catalog/db/connection.h"
#include "catalog/db/query.h"

void function_fail(sqlite3_context *context, const char *function, const GError *error)
{
    g_autofree char *message = g_strconcat(function, ": ", error->message, NULL);
    sqlite3_result_error(context, message, -1);
}

/* Data under a negative index is a whole statement's, and is dropped before that commits. */
#define STATEMENT_DATA (-0x726f77)

static void end_reading(void *catalog)
{
    query_run(catalog, "ROLLBACK", NULL, NULL);
}

void function_keep_reading(sqlite3_context *context, Catalog *catalog)
{
    /* The host's own lock already keeps writers waiting, and its snapshot is no newer than ours. */
    sqlite3 *host = sqlite3_context_db_handle(context);
    if (host != catalog->db && sqlite3_get_autocommit(catalog->db) &&
        sqlite3_txn_state(host, "main") == SQLITE_TXN_READ &&
        query_run(catalog, "BEGIN", NULL, NULL))
        sqlite3_set_auxdata(context, STATEMENT_DATA, catalog, end_reading);
}
