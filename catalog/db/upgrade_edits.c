/* Works out from the history of a catalog of format 1 what SQL has done to its sources' rows.
 *
 * In that format each reading of an object replaced its rows, but for the columns that SQL added.
 * So the edits are the values in those columns, and all that happened after the last reading. */
#include "catalog/db/digest.h"
#include "catalog/db/table.h"
#include "catalog/db/upgrade.h"

/* The last version of each row that may have been edited, and when its object was last read. */
static const char last_versions_sql[] =
    "SELECT r.id, first_input, identity, removed NOT NULL, read_at, version "
    "FROM rowfs_rows_%lld r JOIN (SELECT coalesce(first_input, id) AS first_input, added AS "
    "read_at "
    "FROM rowfs_inputs WHERE removed IS NULL) USING (first_input) "
    "WHERE coalesce(removed > read_at, r.added > read_at OR ?2) "
    "AND version = (SELECT max(version) FROM rowfs_rows_%lld WHERE id = r.id)";

/* A row's earliest version since then that gc has not blanked. */
static const char first_version_sql[] =
    "SELECT min(version) FROM rowfs_rows_%lld WHERE id = ?2 AND first_input NOT NULL AND "
    "coalesce(removed > max(added, ?3), 1)";

/* The rows of sources that SQL deleted and gc then blanked. Only the commit that deleted each is
 * known, which lets a refresh tell whether the row may be about to come back. */
static const char erased_deletions_sql[] =
    "WITH by_sql AS (SELECT id FROM rowfs_commits WHERE operation = 'sql') "
    "INSERT INTO rowfs_deleted_rows SELECT %lld, id, 0, removed, NULL FROM rowfs_rows_%lld r "
    "WHERE first_input IS NULL AND removed IN by_sql "
    "AND (SELECT max(version) = r.version AND min(added) NOT IN by_sql "
    "FROM rowfs_rows_%lld WHERE id = r.id)";

typedef struct {
    uint64_t digest;
    int64_t newest_blob; /* the commit that added it; 0 if the cell holds an ordinary value */
} Cell;

typedef struct {
    Catalog *catalog;
    const Table *table;
    sqlite3_stmt *values; /* of one version, after the commit that added it */
    bool *is_added;       /* for each column, whether all its values came from SQL */
    Cell *base, *last;
} Finder;

static const Column *column_at(const Finder *finder, guint place)
{
    return &g_array_index(finder->table->columns, Column, place);
}

static bool read_blobs(const Finder *finder, int64_t row, int64_t column, int64_t commit,
                       Cell *cell, GError **error)
{
    g_auto(Query) blobs = query_start(
        finder->catalog,
        "SELECT key, length, added FROM rowfs_blobs WHERE tab = ?2 AND row = ?3 AND col = ?4 AND "
        "added <= ?5 AND coalesce(removed > ?5, 1)",
        ARGS(arg_int(finder->table->id), arg_int(row), arg_int(column), arg_int(commit)));
    while (query_next(&blobs)) {
        cell->digest += digest_of_blob(column, query_text(&blobs, 0), query_int(&blobs, 1));
        cell->newest_blob = MAX(cell->newest_blob, query_int(&blobs, 2));
    }
    return query_ok(&blobs, error);
}

static bool read_version(const Finder *finder, int64_t row, int64_t version, Cell *cells,
                         int64_t *added, GError **error)
{
    g_auto(Query) query =
        query_start_prepared(finder->catalog, finder->values, ARGS(arg_int(version)));
    if (!query_next(&query))
        return query_ok(&query, error) && fail_damaged(finder->catalog, error, "row", row);
    *added = query_int(&query, 0);
    for (guint i = 0; i < finder->table->columns->len; i++) {
        const Column *column = column_at(finder, i);
        Arg arg = query_arg(&query, (int)i + 1);
        bool is_ordinary = arg.type != SQLITE_NULL && column->type != COLUMN_BLOB_LIST;
        cells[i] = (Cell){is_ordinary ? digest_of_value(column->id, &arg) : 0};
        if (!is_ordinary && column->has_files &&
            !read_blobs(finder, row, column->id, *added, &cells[i], error))
            return false;
    }
    return true;
}

static bool record_deletion(const Finder *finder, const Query *row, GError **error)
{
    GByteArray *list = g_byte_array_new();
    for (guint i = 0; i < finder->table->columns->len; i++)
        if (!finder->is_added[i])
            digest_list_append(list, column_at(finder, i)->id, finder->base[i].digest);
    g_autoptr(GBytes) digests = g_byte_array_free_to_bytes(list);
    return query_run(finder->catalog, "INSERT INTO rowfs_deleted_rows VALUES (?2, ?3, ?4, ?5, ?6)",
                     ARGS(arg_int(finder->table->id), arg_int(query_int(row, 0)),
                          arg_int(query_int(row, 1)), arg_int(query_int(row, 2)),
                          arg_bytes(digests)),
                     error);
}

/* Where gc has blanked what the source said, any ordinary cell may be an edit. Each then counts as
 * one, so that a refresh reports a difference as a conflict instead of overwriting it. */
static bool record_edits(const Finder *finder, int64_t row, int64_t read_at, bool is_base_known,
                         GError **error)
{
    for (guint i = 0; i < finder->table->columns->len; i++) {
        Cell last = finder->last[i];
        uint64_t base = finder->is_added[i] ? 0 : finder->base[i].digest;
        bool is_in_doubt = !is_base_known && !finder->is_added[i] && !last.newest_blob;
        if ((base != last.digest || last.newest_blob > read_at || is_in_doubt) &&
            !query_run(finder->catalog, "INSERT INTO rowfs_edited_cells VALUES (?2, ?3, ?4, ?5)",
                       ARGS(arg_int(finder->table->id), arg_int(row),
                            arg_int(column_at(finder, i)->id), arg_int((int64_t)base)),
                       error))
            return false;
    }
    return true;
}

static bool record_row(const Finder *finder, const Query *row, GError **error)
{
    int64_t id = query_int(row, 0), read_at = query_int(row, 4), base_added, last_added;
    bool is_deleted = query_int(row, 3);
    g_auto(Query) first = query_start_rows(finder->catalog, first_version_sql, finder->table->id,
                                           ARGS(arg_int(id), arg_int(read_at)));
    if (!query_next(&first) || query_is_null(&first, 0))
        return query_ok(&first, error);
    if (!read_version(finder, id, query_int(&first, 0), finder->base, &base_added, error))
        return false;
    return is_deleted
               ? record_deletion(finder, row, error)
               : read_version(finder, id, query_int(row, 5), finder->last, &last_added, error) &&
                     record_edits(finder, id, read_at, base_added <= read_at, error);
}

/* A source may have filled a column that SQL declared. The rows' first versions tell; if gc has
 * blanked them all, a column that is older than the table's sources counts as theirs. */
static bool find_if_added(const Finder *finder, guint place, GError **error)
{
    const Column *column = column_at(finder, place);
    if (!column->is_own)
        return true;
    int64_t table = finder->table->id;
    g_autoptr(sqlite3_stmt) statement = query_compile(
        finder->catalog, error,
        "SELECT coalesce(max(coalesce(v%lld, %c%lld) NOT NULL), "
        "(SELECT added FROM rowfs_columns WHERE id = ?2) <= "
        "(SELECT min(added) FROM rowfs_sources WHERE tab = ?3)) FROM rowfs_rows_%lld r "
        "WHERE first_input AND version = (SELECT min(version) FROM rowfs_rows_%lld WHERE id = "
        "r.id)",
        column->id, column->has_files ? 'b' : 'v', column->id, table, table);
    if (!statement)
        return false;
    g_auto(Query) query =
        query_start_prepared(finder->catalog, statement, ARGS(arg_int(column->id), arg_int(table)));
    finder->is_added[place] = query_next(&query) && !query_int(&query, 0);
    return query_ok(&query, error);
}

static bool record_table(Catalog *catalog, const Table *table, GError **error)
{
    guint count = table->columns->len;
    g_autofree bool *is_added = g_new0(bool, count);
    g_autofree Cell *base = g_new(Cell, count), *last = g_new(Cell, count);
    Finder finder = {catalog, table, NULL, is_added, base, last};
    g_autoptr(GString) fields = g_string_new("added");
    bool has_added = false;
    for (guint i = 0; i < count; i++) {
        append_sql(fields, ", v%lld", column_at(&finder, i)->id);
        if (!find_if_added(&finder, i, error))
            return false;
        has_added |= is_added[i];
    }
    g_autoptr(sqlite3_stmt) values = finder.values =
        query_compile(catalog, error, "SELECT %s FROM rowfs_rows_%lld WHERE version = ?2",
                      fields->str, table->id);
    g_autoptr(sqlite3_stmt) last_versions =
        values ? query_compile(catalog, error, last_versions_sql, table->id, table->id) : NULL;
    if (!last_versions)
        return false;
    g_auto(Query) rows = query_start_prepared(catalog, last_versions, ARGS(arg_int(has_added)));
    while (query_next(&rows))
        if (!record_row(&finder, &rows, error))
            return false;
    return query_ok(&rows, error) &&
           query_execute(catalog, error, erased_deletions_sql, table->id, table->id, table->id);
}

bool upgrade_record_edits(Catalog *catalog, GError **error)
{
    g_autoptr(GPtrArray) tables = table_list(catalog, error);
    for (guint i = 0; tables && i < tables->len; i++)
        if (!record_table(catalog, tables->pdata[i], error))
            return false;
    return tables != NULL;
}
