/* Keeps the retired rows in temporary tables, so that memory does not grow with them. */
#include "write/retired.h"

#include "catalog/db/digest.h"

#include <inttypes.h>

#define SELECT_RETIRED \
    "SELECT version, row, first_input FROM rowfs_retired WHERE tab = ?2 AND identity = ?3"

bool retired_add_input(Retired *retired, int64_t input, GError **error)
{
    retired->any = retired->pending = true;
    return query_run(retired->catalog,
                     "INSERT OR IGNORE INTO rowfs_retiring "
                     "SELECT ?2, uri, coalesce(first_input, i.id), 1 FROM rowfs_inputs i "
                     "JOIN rowfs_objects o ON o.id = object WHERE i.id = ?3 AND removed IS NULL",
                     ARGS(arg_int(retired->table), arg_int(input)), error) &&
           query_run(retired->catalog,
                     "UPDATE rowfs_inputs SET removed = ?1 WHERE id = ?2 AND removed IS NULL",
                     ARGS(arg_int(input)), error);
}

bool retired_collect(Retired *retired, int64_t key, GError **error)
{
    g_autofree char *identity = key ? g_strdup_printf("v%" PRId64, key) : g_strdup("identity");
    int64_t table = retired->table;
    retired->pending = false;
    retired->has_key = key != 0;
    if (!query_execute(retired->catalog, error,
                       "INSERT INTO rowfs_retired SELECT %lld, %s, first_input, version, id "
                       "FROM rowfs_rows_%lld WHERE removed IS NULL AND first_input IN "
                       "(SELECT first_input FROM rowfs_retiring WHERE tab = %lld AND pending)",
                       table, identity, table, table))
        return false;

    retired->rows += query_count_changes(retired->catalog);
    return query_run(retired->catalog,
                     "UPDATE rowfs_retiring SET pending = 0 WHERE tab = ?2 AND pending",
                     ARGS(arg_int(table)), error);
}

bool retired_find_first_input(Retired *retired, const char *uri, int64_t *first_input,
                              GError **error)
{
    *first_input = 0;
    return !retired->any ||
           query_one(retired->catalog,
                     "SELECT first_input FROM rowfs_retiring WHERE tab = ?2 AND uri = ?3 ORDER BY "
                     "first_input",
                     ARGS(arg_int(retired->table), arg_text(uri)), first_input, error);
}

bool retired_take_first_input(Retired *retired, const char *uri, int64_t *first_input,
                              GError **error)
{
    return retired_find_first_input(retired, uri, first_input, error) &&
           (!*first_input ||
            query_run(retired->catalog,
                      "DELETE FROM rowfs_retiring WHERE tab = ?2 AND uri = ?3 AND first_input = ?4",
                      ARGS(arg_int(retired->table), arg_text(uri), arg_int(*first_input)), error));
}

static bool find(Retired *retired, const char *sql, const Arg *args, RetiredRow *row,
                 GError **error)
{
    g_auto(Query) query = query_start(retired->catalog, sql, args);
    if (query_next(&query))
        *row = (RetiredRow){query_int(&query, 0), query_int(&query, 1), query_int(&query, 2)};
    return query_ok(&query, error);
}

static bool find_by(Retired *retired, const Arg *identity, int64_t first_input, bool may_move,
                    RetiredRow *row, GError **error)
{
    const Arg *args = ARGS(arg_int(retired->table), *identity, arg_int(first_input));
    return find(retired, SELECT_RETIRED " AND first_input = ?4 ORDER BY version", args, row,
                error) &&
           (row->version || !may_move || find(retired, SELECT_RETIRED, args, row, error));
}

bool retired_take(Retired *retired, const Arg *identity, int64_t first_input, bool may_move,
                  RetiredRow *row, GError **error)
{
    *row = (RetiredRow){};
    if (retired->rows == 0)
        return true;

    /* A key that was a number may now be its text, or the reverse. */
    Arg respelled = digest_normalize(identity);
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if (!find_by(retired, identity, first_input, may_move, row, error))
        return false;
    if (!row->version && retired->has_key && identity->type == SQLITE_INTEGER) {
        g_snprintf(text, sizeof text, "%" PRId64, identity->integer);
        respelled = arg_text(text);
    }
    if (!row->version && respelled.type != identity->type) {
        identity = &respelled;
        if (!find_by(retired, identity, first_input, may_move, row, error))
            return false;
    }
    if (!row->version)
        return true;

    retired->rows--;
    return query_run(
        retired->catalog,
        "DELETE FROM rowfs_retired "
        "WHERE tab = ?2 AND identity = ?3 AND first_input = ?4 AND version = ?5",
        ARGS(arg_int(retired->table), *identity, arg_int(row->first_input), arg_int(row->version)),
        error);
}

Query retired_query_rest(Retired *retired)
{
    return query_start(retired->catalog,
                       "SELECT row, version FROM rowfs_retired WHERE tab = ?2 ORDER BY version",
                       ARGS(arg_int(retired->table)));
}
