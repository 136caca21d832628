/* The SQL on rowfs_views. */
#include "catalog/provenance/blob_views.h"

#include "catalog/db/table.h"

#include <inttypes.h>

bool view_forward(Catalog *catalog, ViewTarget *target, bool *is_view, GError **error)
{
    g_auto(Query) query = query_start(
        catalog,
        "SELECT target_col, target_row FROM rowfs_columns c LEFT JOIN rowfs_views v "
        "ON col = ?2 AND row = ?3 AND v.added <= ?1 AND (removed IS NULL OR removed > ?1) "
        "WHERE c.id = ?2 AND holds = ?4",
        ARGS(arg_int(target->column), arg_int(target->row), arg_int(HOLDS_VIEWS)));
    *is_view = query_next(&query);
    if (*is_view)
        *target = (ViewTarget){query_int(&query, 0), query_int(&query, 1)};
    return query_ok(&query, error);
}

bool view_look(Catalog *catalog, ViewTarget target, TargetState *state, GError **error)
{
    *state = (TargetState){};
    g_auto(Query) column = query_start(
        catalog,
        "SELECT tab, has_files AND type != ?4, name, (SELECT id FROM rowfs_blobs "
        "WHERE tab = c.tab AND row = ?3 AND col = ?2 AND " LIVE ") FROM rowfs_columns c "
        "WHERE id = ?2 AND tab IN (SELECT id FROM rowfs_tables WHERE " LIVE ")",
        ARGS(arg_int(target.column), arg_int(target.row), arg_int(COLUMN_BLOB_LIST)));
    if (!query_next(&column))
        return query_ok(&column, error);
    if (!query_int(&column, 1))
        return fail(error, ERROR_INVALID, "the column %s does not hold single blobs",
                    query_text(&column, 2));
    *state = (TargetState){true, query_int(&column, 3)};
    return state->blob ||
           table_has_row(catalog, query_int(&column, 0), target.row, &state->row_exists, error);
}

bool view_find(Catalog *catalog, const char *table, const char *column, int64_t row,
               ViewTarget *target, GError **error)
{
    g_autoptr(Table) found = table_get(catalog, table, error);
    const Column *named = found ? table_column(found, column, error) : NULL;
    if (!named)
        return false;

    *target = (ViewTarget){named->id, row};
    TargetState state;
    bool is_view;
    if (!view_look(catalog, *target, &state, error))
        return false;
    if (!state.row_exists)
        return fail(error, ERROR_NOT_FOUND, "%s has no row %" PRId64, found->name, row);
    return view_forward(catalog, target, &is_view, error);
}

char *view_describe(Catalog *catalog, ViewTarget target, GError **error)
{
    g_auto(Query) query =
        query_start(catalog,
                    "SELECT json_object('table', t.name, 'column', c.name, 'rowid', ?3) "
                    "FROM rowfs_columns c JOIN rowfs_tables t ON t.id = tab WHERE c.id = ?2",
                    ARGS(arg_int(target.column), arg_int(target.row)));
    if (query_next(&query))
        return query_string(&query, 0);
    if (query_ok(&query, error))
        fail_damaged(catalog, error, "a view of column", target.column);
    return NULL;
}

bool view_set(Catalog *catalog, ViewTarget cell, ViewTarget target, GError **error)
{
    const Arg *args =
        ARGS(arg_int(cell.column), arg_int(cell.row), arg_int(target.column), arg_int(target.row));
    return query_run(catalog,
                     "UPDATE rowfs_views SET removed = ?1 "
                     "WHERE col = ?2 AND row = ?3 AND removed IS NULL",
                     args, error) &&
           (!target.column ||
            query_run(catalog, "INSERT INTO rowfs_views VALUES (?2, ?3, ?4, ?5, ?1, NULL)", args,
                      error));
}

bool views_are_declared(Catalog *catalog, bool *declared, GError **error)
{
    g_auto(Query) query = query_start(catalog, "SELECT 1 FROM rowfs_columns WHERE holds = ?2",
                                      ARGS(arg_int(HOLDS_VIEWS)));
    *declared = query_next(&query);
    return query_ok(&query, error);
}

bool views_mark_dirty(Catalog *catalog, int64_t table, int64_t row, GError **error)
{
    return query_run(catalog, "INSERT OR IGNORE INTO rowfs_dirty_rows VALUES (?2, ?3)",
                     ARGS(arg_int(table), arg_int(row)), error);
}

#define COLUMNS_OF_TABLE "(SELECT id FROM rowfs_columns WHERE tab = ?2)"

bool views_drop_table(Catalog *catalog, int64_t table, GError **error)
{
    return query_run(catalog,
                     "UPDATE rowfs_views SET removed = ?1 "
                     "WHERE removed IS NULL AND col IN " COLUMNS_OF_TABLE,
                     ARGS(arg_int(table)), error) &&
           query_run(
               catalog,
               "INSERT OR IGNORE INTO rowfs_dirty_rows SELECT ?2, target_row FROM rowfs_views "
               "WHERE removed IS NULL AND target_col IN " COLUMNS_OF_TABLE,
               ARGS(arg_int(table)), error);
}

GArray *views_take_stale(Catalog *catalog, GError **error)
{
    g_autoptr(GArray) views = g_array_new(false, false, sizeof(StaleView));
    g_auto(Query) query = query_start(
        catalog,
        "SELECT (SELECT tab FROM rowfs_columns WHERE id = col), col, v.row, target_col, target_row "
        "FROM rowfs_dirty_rows s CROSS JOIN rowfs_columns c ON c.tab = s.tab AND has_files "
        "CROSS JOIN rowfs_views v ON target_col = c.id AND target_row = s.row AND removed IS NULL",
        NULL);
    while (query_next(&query)) {
        StaleView view = {query_int(&query, 0),
                          {query_int(&query, 1), query_int(&query, 2)},
                          {query_int(&query, 3), query_int(&query, 4)}};
        g_array_append_val(views, view);
    }
    return query_ok(&query, error) &&
                   query_run(catalog, "DELETE FROM rowfs_dirty_rows", NULL, error)
               ? g_steal_pointer(&views)
               : NULL;
}
