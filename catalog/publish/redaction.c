/* A record is withheld by negating the commit that removed it. It then seems to have been removed
 * before every retained commit, so gc's own purge takes it, with all that was derived from it. */
#include "catalog/publish/redaction.h"

#include "catalog/db/history.h"
#include "catalog/db/query.h"
#include "catalog/upkeep/storage.h"

/* Withholds the records of a table that no published commit has. `end` is the SQL for the commit
 * that removed one. The commits that had them are then expired. */
static bool withhold(Catalog *snapshot, const char *table, const char *end, GError **error)
{
    return query_execute(
        snapshot, error,
        "UPDATE %s SET removed = -%s WHERE %s NOT NULL AND NOT EXISTS "
        "(SELECT 1 FROM rowfs_revealed WHERE number >= added AND number < %s);"
        "UPDATE rowfs_commits SET expired = 1 WHERE id IN (SELECT id FROM ("
        " SELECT id, max(until) OVER (ORDER BY id) AS reach FROM rowfs_commits LEFT JOIN"
        " (SELECT added, -min(removed) AS until FROM %s WHERE removed < 0 GROUP BY added) ON added "
        "= id"
        ") WHERE id < reach)",
        table, end, end, end, table);
}

typedef struct {
    int64_t id, dropped; /* 0 unless the table was dropped */
} RowTable;

static GArray *list_row_tables(Catalog *snapshot, GError **error)
{
    g_autoptr(GArray) tables = g_array_new(false, false, sizeof(RowTable));
    g_auto(Query) query =
        query_start(snapshot,
                    "SELECT id, removed FROM rowfs_tables "
                    "WHERE 'rowfs_rows_' || id IN (SELECT name FROM sqlite_schema)",
                    NULL);
    while (query_next(&query))
        g_array_append_vals(tables, &(RowTable){query_int(&query, 0), query_int(&query, 1)}, 1);
    return query_ok(&query, error) ? g_steal_pointer(&tables) : NULL;
}

/* The rows of a dropped table end with it, and the purge passes over them until it can drop all. */
static bool withhold_rows(Catalog *snapshot, const RowTable *table, int64_t oldest, GError **error)
{
    g_autofree char *name = g_strdup_printf("rowfs_rows_%" G_GINT64_FORMAT, table->id);
    g_autofree char *end =
        g_strdup_printf("coalesce(removed, %" G_GINT64_FORMAT ")", table->dropped);
    if (!table->dropped)
        return withhold(snapshot, name, "removed", error);
    return withhold(snapshot, name, end, error) &&
           query_execute(snapshot, error, "DELETE FROM %s WHERE removed <= %lld", name, oldest);
}

static bool note_revealed(Catalog *snapshot, const GArray *commits, GError **error)
{
    bool noted = query_execute(snapshot, error,
                               "CREATE TEMP TABLE rowfs_revealed (number INTEGER PRIMARY KEY)");
    for (guint i = 0; noted && i < commits->len; i++)
        noted = query_run(snapshot, "REPLACE INTO rowfs_revealed VALUES (?2)",
                          ARGS(arg_int(g_array_index(commits, int64_t, i))), error);
    return noted;
}

bool redact_history(Catalog *snapshot, const GArray *commits, GError **error)
{
    static const char *const versioned[] = {"rowfs_blobs", "rowfs_entries", "rowfs_views",
                                            "rowfs_shapes", "rowfs_tables"};

    int64_t oldest;
    g_autoptr(GArray) tables = list_row_tables(snapshot, error);
    if (!tables || !history_oldest(snapshot, &oldest, error) ||
        !note_revealed(snapshot, commits, error))
        return false;
    for (guint i = 0; i < tables->len; i++)
        if (!withhold_rows(snapshot, &g_array_index(tables, RowTable, i), oldest, error))
            return false;
    for (size_t i = 0; i < G_N_ELEMENTS(versioned); i++)
        if (!withhold(snapshot, versioned[i], "removed", error))
            return false;

    /* This also finishes the work of a gc that a reader held back. */
    g_autoptr(GPtrArray) unneeded = upkeep_purge(snapshot, oldest, error);
    if (!unneeded)
        return false;

    /* A blanked version keeps its commits, from which table_changes() answers. */
    for (const RowTable *table = (RowTable *)tables->data;
         table < (RowTable *)tables->data + tables->len; table++)
        if (!table->dropped &&
            !query_execute(snapshot, error,
                           "UPDATE rowfs_rows_%lld SET removed = -removed WHERE removed < 0",
                           table->id))
            return false;
    return query_execute(snapshot, error,
                         "DELETE FROM rowfs_tables WHERE removed < 0;"
                         "DELETE FROM rowfs_columns WHERE tab NOT IN (SELECT id FROM rowfs_tables);"
                         "DELETE FROM rowfs_totals WHERE tab NOT IN (SELECT id FROM rowfs_tables)");
}

bool redact_names(Catalog *snapshot, GError **error)
{
    g_autoptr(GArray) tables = list_row_tables(snapshot, error);
    bool listed =
        tables && query_execute(snapshot, error,
                                "CREATE TEMP TABLE rowfs_shown_inputs (id INTEGER PRIMARY KEY)");
    for (guint i = 0; listed && i < tables->len; i++)
        listed = query_execute(snapshot, error,
                               "INSERT OR IGNORE INTO rowfs_shown_inputs SELECT first_input FROM "
                               "rowfs_rows_%lld WHERE first_input NOT NULL",
                               g_array_index(tables, RowTable, i).id);
    return listed &&
           query_execute(
               snapshot, error,
               "DELETE FROM rowfs_inputs WHERE coalesce(first_input, id) NOT IN rowfs_shown_inputs;"
               "DELETE FROM rowfs_sources WHERE id NOT IN (SELECT source FROM rowfs_inputs);"
               "UPDATE rowfs_sources SET options = json_remove(options, '$.where');"
               "DELETE FROM rowfs_references WHERE +input NOT IN (SELECT id FROM rowfs_inputs) "
               "OR +object NOT IN (SELECT object FROM rowfs_blobs WHERE object NOT NULL);"
               "DELETE FROM rowfs_objects WHERE id NOT IN (SELECT object FROM rowfs_inputs) "
               "AND id NOT IN (SELECT object FROM rowfs_blobs WHERE object NOT NULL);"
               "DELETE FROM rowfs_edited_cells; DELETE FROM rowfs_deleted_rows;"
               "DELETE FROM rowfs_published; DELETE FROM rowfs_published_commits");
}
