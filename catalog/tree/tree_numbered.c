/* Files named for their rows: TABLE/42.jpg and .rowfs/rows/TABLE/42. Their entries are computed
 * from the blobs, so that they take no space. */
#include "catalog/db/connection.h"
#include "catalog/tree/names.h"
#include "catalog/tree/tree_kind.h"

#include <string.h>

#define SELECT_BLOB "SELECT id, tab, row, label, ext, length, " BLOB_MTIME " FROM rowfs_blobs b "
enum {
    ID,
    TABLE,
    ROW,
    LABEL,
    EXT,
    LENGTH,
    MTIME,
};

/* Row ids lie below 10^18. */
#define MAX_DIGITS 18

static bool load_naming(Catalog *catalog, int64_t table, GError **error)
{
    if (catalog->naming.table == table)
        return true;
    g_auto(Query) query = query_start(
        catalog,
        "SELECT (SELECT ext FROM rowfs_shapes WHERE tab = ?2 AND " LIVE "), (SELECT c.name "
        "FROM rowfs_tables t JOIN rowfs_columns c ON c.id = main_column WHERE t.id = ?2)",
        ARGS(arg_int(table)));
    if (!query_next(&query))
        return query_ok(&query, error);

    g_autofree char *column = query_string(&query, 1);
    GString *label = g_string_new(NULL);
    name_append_label(label, column, NULL);
    g_free(catalog->naming.ext);
    g_free(catalog->naming.main_column);
    catalog->naming.table = table;
    catalog->naming.ext = g_strdup(query_text(&query, 0));
    catalog->naming.main_column = g_string_free(label, false);
    return true;
}

static bool read_entry(const Query *query, Role role, NamedEntry *named, GError **error)
{
    Catalog *catalog = query->catalog;
    int64_t blob = query_int(query, ID);
    int64_t table = query_int(query, TABLE);
    if (!load_naming(catalog, table, error))
        return false;

    const char *label = query_text(query, LABEL);
    const char *ext = NULL;
    if (role == ROLE_FILE)
        ext = catalog->naming.ext ? catalog->naming.ext
                                  : name_ext_after(label, query_text(query, EXT));
    else if (role == ROLE_ROWS_ALIAS)
        label = catalog->naming.main_column;
    if (query_int(query, LENGTH) < 0 || blob <= 0 || blob >= BLOB_TEXT_BASE ||
        !name_for_row(query_int(query, ROW), label, ext, named->name))
        return fail_damaged(catalog, error, "blob", blob);

    named->entry = (Entry){
        .id = entry_id(blob, role),
        .parent = entry_id(table, role < ROLE_ROWS ? ROLE_TABLE : ROLE_ROWS),
        .mode = MODE_FILE,
        .size = (uint64_t)query_int(query, LENGTH),
        .mtime = query_int(query, MTIME),
        .blob = blob,
    };
    return true;
}

static Role listed_role(uint64_t directory)
{
    return entry_role(directory) == ROLE_TABLE ? ROLE_FILE : ROLE_ROWS_FILE;
}

static bool get(Catalog *catalog, uint64_t id, NamedEntry *found, GError **error)
{
    g_auto(Query) query =
        query_start(catalog, SELECT_BLOB "WHERE id = ?2 AND added <= ?1 AND tab IS NOT NULL",
                    ARGS(arg_int(entry_number(id))));
    return query_next(&query) ? read_entry(&query, entry_role(id), found, error)
                              : query_ok(&query, error);
}

static Query query_row(Catalog *catalog, uint64_t directory, int64_t row)
{
    return query_start(catalog, SELECT_BLOB "WHERE tab = ?2 AND row = ?3 AND " LIVE,
                       ARGS(arg_int(entry_number(directory)), arg_int(row)));
}

static bool lookup(Catalog *catalog, uint64_t parent, const char *name, Entry *found,
                   GError **error)
{
    if (!g_ascii_isdigit(name[0]))
        return true;
    Role listed = listed_role(parent);
    g_auto(Query) query = query_row(catalog, parent, g_ascii_strtoll(name, NULL, 10));
    while (query_next(&query)) {
        NamedEntry named;
        if (!read_entry(&query, listed, &named, error))
            return false;
        if (strcmp(named.name, name) == 0) {
            *found = named.entry;
            return true;
        }
        if (!query_is_null(&query, LABEL))
            continue;
        if (!read_entry(&query, listed == ROLE_FILE ? ROLE_ALIAS : ROLE_ROWS_ALIAS, &named, error))
            return false;
        if (strcmp(named.name, name) == 0)
            *found = named.entry;
    }
    return query_ok(&query, error);
}

static bool list(Catalog *catalog, uint64_t directory, uint64_t after, TreeVisit visit, void *data,
                 GError **error)
{
    int64_t base = blob_base(entry_number(directory));
    g_auto(Query) query =
        query_start(catalog, SELECT_BLOB "WHERE id > ?2 AND id < ?3 AND " LIVE " ORDER BY id",
                    ARGS(arg_int(MAX(entry_number(after), base)), arg_int(base + BLOB_RANGE)));
    while (query_next(&query)) {
        NamedEntry named;
        if (!read_entry(&query, listed_role(directory), &named, error))
            return false;
        if (!visit(data, named.name, &named.entry))
            break;
    }
    return query_ok(&query, error);
}

/* Row ids of one length sort as their names do, so name order is a merge of one run a length. */
typedef struct {
    int64_t row, end;
    char name[NAME_MAX + 1]; /* the row's digits; empty once the run has ended */
} Run;

/* Moves to the first row from `from` on. */
static bool run_seek(Catalog *catalog, uint64_t directory, Run *run, int64_t from, GError **error)
{
    g_auto(Query) query = query_start(
        catalog,
        "SELECT row FROM rowfs_blobs WHERE tab = ?2 AND row >= ?3 AND row < ?4 ORDER BY row",
        ARGS(arg_int(entry_number(directory)), arg_int(from), arg_int(run->end)));
    run->name[0] = '\0';
    if (query_next(&query)) {
        run->row = query_int(&query, 0);
        name_for_row(run->row, NULL, NULL, run->name);
    }
    return query_ok(&query, error);
}

/* Starts each run at the first row whose digits do not sort before the leading ones of `after`. */
static bool start_runs(Catalog *catalog, uint64_t directory, const char *after, Run *runs,
                       GError **error)
{
    int64_t last;
    if (!query_one(catalog, "SELECT max(row) FROM rowfs_blobs WHERE tab = ?2",
                   ARGS(arg_int(entry_number(directory))), &last, error))
        return false;

    size_t digits = strspn(after, "0123456789");
    int64_t prefix = 0;
    int64_t end = 1;
    for (size_t length = 1; length <= MAX_DIGITS; length++) {
        int64_t start = length == 1 ? 0 : end;
        prefix = prefix * 10 + (length <= digits ? after[length - 1] - '0' : 0);
        end *= 10;
        runs[length - 1].end = end;
        int64_t from = MAX(start, length < digits ? prefix + 1 : prefix);
        runs[length - 1].name[0] = '\0';
        if (from <= last && !run_seek(catalog, directory, &runs[length - 1], from, error))
            return false;
    }
    return true;
}

static Run *first_run(Run *runs)
{
    Run *first = NULL;
    for (Run *run = runs; run < runs + MAX_DIGITS; run++)
        if (run->name[0] && (!first || strcmp(run->name, first->name) < 0))
            first = run;
    return first;
}

static bool read_row(Catalog *catalog, uint64_t directory, int64_t row, GArray *entries,
                     GError **error)
{
    g_array_set_size(entries, 0);
    g_auto(Query) query = query_row(catalog, directory, row);
    while (query_next(&query)) {
        NamedEntry named;
        if (!read_entry(&query, listed_role(directory), &named, error))
            return false;
        g_array_append_val(entries, named);
    }
    return query_ok(&query, error);
}

static bool list_by_name(Catalog *catalog, uint64_t directory, const char *after, TreeVisit visit,
                         void *data, GError **error)
{
    Run runs[MAX_DIGITS];
    if (!start_runs(catalog, directory, after, runs, error))
        return false;

    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(NamedEntry));
    for (Run *run; (run = first_run(runs));) {
        if (!read_row(catalog, directory, run->row, entries, error))
            return false;
        if (!tree_visit_by_name(entries, after, visit, data))
            break;
        if (!run_seek(catalog, directory, run, run->row + 1, error))
            return false;
    }
    return true;
}

const TreeKind tree_numbered = {get, lookup, list, list_by_name};
