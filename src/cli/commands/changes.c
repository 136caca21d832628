/* changes.c - `rowfs changes`, which lists the rows that have changed since a commit. */
#include "catalog/sql/changes.h"

#include "catalog/db/history.h"
#include "catalog/db/query.h"
#include "cli/open_catalog.h"
#include "cli/print_query.h"

/* Builds the query. The table's own columns come last, and are null for a deleted row. */
static char *build_query(Catalog *catalog, const char *name, const char *since, GError **error)
{
    g_autoptr(Table) table = table_get(catalog, name, error);
    int64_t commit;
    if (!table || !history_find(catalog, since, &commit, error))
        return NULL;

    GString *sql = g_string_new("SELECT c.change, c.changed_at, c._rowid");
    for (guint i = 0; i < table->columns->len; i++)
        append_sql(sql, ", t.\"%w\"", g_array_index(table->columns, Column, i).name);
    append_sql(sql, " FROM " CHANGES_NAME "(%Q, %lld) c LEFT JOIN \"%w\" t USING (_rowid)",
               table->name, commit, table->name);
    return g_string_free(sql, false);
}

static bool run(const Command *command, char **argv, GError **error)
{
    g_autofree char *since = NULL;
    const GOptionEntry entries[] = {
        {"since", 0, 0, G_OPTION_ARG_STRING, &since, "Compare with this commit or time", "COMMIT"},
        {0},
    };
    g_autoptr(Cli) cli = cli_new(command, entries);
    const OutputFormat *format = cli_format_option(cli);
    const ReaderOptions *reader = cli_reader_options(cli);
    char **arguments = cli_parse(cli, argv, error);
    if (!arguments)
        return false;
    if (!since)
        return fail(error, ERROR_USAGE, "--since is missing; usage: rowfs %s %s", command->name,
                    command->arguments);

    g_autoptr(Session) session = session_open(arguments[0], NULL, reader, error);
    g_autofree char *sql =
        session ? build_query(session->catalog, arguments[1], since, error) : NULL;
    g_autoptr(QueryPrinter) query =
        sql ? query_printer_new(catalog_path(session->catalog), (EngineOptions){.reader = reader},
                                *format, error)
            : NULL;
    return query && engine_run(query->engine, sql, error);
}

const Command command_changes = {
    .name = "changes",
    .arguments = "CATALOG TABLE --since COMMIT",
    .summary = "List the rows inserted, updated and deleted since a commit",
    .run = run,
    .example = "rowfs changes data.rowfs photos --since 12\n"
               "rowfs changes data.rowfs photos --since 2025-06-30 --format json",
};
