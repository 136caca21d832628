#include "catalog/sql/changes.h"

#include "catalog/db/history.h"
#include "catalog/db/query.h"
#include "catalog/db/table.h"
#include "catalog/db/virtual_table.h"

enum {
    ROW,
    CHANGE,
    CHANGED_AT,
    ARGUMENT_TABLE,
    ARGUMENT_SINCE
};

/* Versions are numbered in the order of their commits, so those since then (?2) are the last ones.
 * Of them and the older ones that have ended since, a row has at most one that was live then, and
 * one that is live now (?1). So the work grows with the changes, not with the table. */
static const char select_changes[] =
    "WITH rows AS NOT MATERIALIZED (SELECT * FROM rowfs_rows_%lld), old AS ("
    "  SELECT coalesce((SELECT version FROM rows WHERE added <= ?2 ORDER BY version DESC), 0)"
    ") SELECT id, iif(max(now), iif(max(before), 'updated', 'inserted'), 'deleted'), max(last) "
    "FROM ("
    "  SELECT id, 0 AS before, coalesce(removed > ?1, 1) AS now,"
    "    iif(removed <= ?1, removed, added) AS last FROM rows WHERE version > (SELECT * FROM old)"
    "    AND added <= ?1"
    "  UNION ALL SELECT id, 1, 0, removed FROM rows"
    "    WHERE removed > ?2 AND removed <= ?1 AND +version <= (SELECT * FROM old)"
    ") GROUP BY +id HAVING max(now) OR max(before)";

static int connect_table(sqlite3 *db, void *catalog, int, const char *const *, sqlite3_vtab **table,
                         char **)
{
    return virtual_connect(db,
                           "CREATE TABLE x (_rowid, change, changed_at, tab HIDDEN, since HIDDEN)",
                           catalog, NULL, table);
}

static int plan(sqlite3_vtab *table, sqlite3_index_info *info)
{
    int given = 0;
    int usable = 0;
    for (int i = 0; i < info->nConstraint; i++) {
        int argument = info->aConstraint[i].iColumn - ARGUMENT_TABLE;
        if (argument < 0 || info->aConstraint[i].op != SQLITE_INDEX_CONSTRAINT_EQ)
            continue;
        given |= 1 << argument;
        if (info->aConstraint[i].usable && !(usable & 1 << argument)) {
            usable |= 1 << argument;
            info->aConstraintUsage[i].argvIndex = argument + 1;
            info->aConstraintUsage[i].omit = true;
        }
    }
    if (given != 3) {
        table->zErrMsg =
            sqlite3_mprintf(CHANGES_NAME " takes a table's name, and a commit or time");
        return SQLITE_ERROR;
    }
    /* Each run goes through all changes, so in a join this must be the outer loop. */
    info->estimatedCost = 1e9;
    info->estimatedRows = 1;
    return usable == given ? SQLITE_OK : SQLITE_CONSTRAINT;
}

static sqlite3_stmt *prepare(Catalog *catalog, sqlite3_value **arguments, GError **error)
{
    const char *name = (const char *)sqlite3_value_text(arguments[0]);
    const char *since = (const char *)sqlite3_value_text(arguments[1]);
    g_autoptr(Table) table = table_get(catalog, name ? name : "", error);
    int64_t commit;
    if (!table || !history_find(catalog, since ? since : "", &commit, error))
        return NULL;

    sqlite3_stmt *statement = query_compile(catalog, error, select_changes, table->id);
    if (statement) {
        sqlite3_bind_int64(statement, 1, catalog_commit(catalog));
        sqlite3_bind_int64(statement, 2, commit);
    }
    return statement;
}

static int start(sqlite3_vtab_cursor *base, int, const char *, int, sqlite3_value **arguments)
{
    VirtualCursor *cursor = (VirtualCursor *)base;
    g_autoptr(GError) error = NULL;
    sqlite3_finalize(cursor->rows);
    cursor->rows = prepare(((VirtualTable *)base->pVtab)->catalog, arguments, &error);
    return cursor->rows ? virtual_next(base) : virtual_fail(base->pVtab, error);
}

static int give(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int column)
{
    return column < ARGUMENT_TABLE ? virtual_column(cursor, context, column) : SQLITE_OK;
}

void changes_register(Catalog *catalog, sqlite3 *db)
{
    static const sqlite3_module module = {
        .xConnect = connect_table,
        .xBestIndex = plan,
        .xFilter = start,
        .xColumn = give,
        .xClose = virtual_close,
        VIRTUAL_METHODS,
    };
    sqlite3_create_module(db, CHANGES_NAME, &module, catalog);
}
