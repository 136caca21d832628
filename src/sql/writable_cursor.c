/* How a statement that writes reads a table: which rows, and which of their columns. */
#include "sql/writable_table.h"

#include "catalog/db/query.h"

/* Below the number of parameters that SQLite allows by default. */
#define MAX_SET_SIZE 30000

/* How a cursor finds its rows. Beyond these, the number says which column must equal a value. */
enum {
    FIND_RANGE = -1, /* of row ids, which may be all */
    FIND_ROWID = COLUMN_ROWID
};

int cursors_note_read(void *first, int action, const char *table, const char *column, const char *,
                      const char *)
{
    Writable *writable = action == SQLITE_READ ? first : NULL;
    while (writable && !g_str_equal(writable->table->name, table))
        writable = writable->next;
    if (!writable)
        return SQLITE_OK;
    int index = FIRST_OWN;
    while (column_at(writable, index) && !g_str_equal(column_at(writable, index)->name, column))
        index++;
    if (column_at(writable, index) || g_str_equal(column, "_source"))
        writable->is_scanned[index] = true;
    return SQLITE_OK;
}

static char *select_scanned(const Writable *writable)
{
    GString *sql = g_string_new("SELECT _rowid");
    for (int i = FIRST_OWN; i <= FIRST_OWN + (int)writable->table->columns->len; i++) {
        const Column *column = column_at(writable, i);
        if (writable->is_scanned[i])
            append_sql(sql, ", \"%w\"", column ? column->name : "_source");
        else
            g_string_append(sql, ", NULL");
    }
    append_sql(sql, " FROM temp.\"%w\"", writable->table->name);
    return g_string_free(sql, false);
}

static const char *sign_of(int comparison)
{
    switch (comparison) {
    case SQLITE_INDEX_CONSTRAINT_LT:
        return "<";
    case SQLITE_INDEX_CONSTRAINT_LE:
        return "<=";
    case SQLITE_INDEX_CONSTRAINT_GT:
        return ">";
    case SQLITE_INDEX_CONSTRAINT_GE:
        return ">=";
    default:
        return NULL;
    }
}

/* Takes the bounds on the row id, and passes their conditions on as the plan's text. */
static void plan_range(sqlite3_index_info *info)
{
    int count = 0;
    for (int i = 0; i < info->nConstraint; i++) {
        const char *sign = sign_of(info->aConstraint[i].op);
        if (!sign || !info->aConstraint[i].usable || info->aConstraint[i].iColumn > COLUMN_ROWID)
            continue;
        info->aConstraintUsage[i].argvIndex = ++count;
        info->idxStr =
            sqlite3_mprintf("%z %s _rowid %s ?", info->idxStr, count > 1 ? "AND" : "WHERE", sign);
        info->needToFreeIdxStr = true;
    }
    info->estimatedCost /= 1 + 3 * count;
}

static bool is_numeric(const Column *column)
{
    return !column || column->type == COLUMN_INTEGER || column->type == COLUMN_REAL;
}

/* Where SQLite gives the values of IN one by one, it checks each row with the column's affinity
 * alone, and then the text '1' is in a set that has the number 1. So they are taken all at once. */
static void plan_equality(sqlite3_index_info *info, int constraint, const Column *column)
{
    info->aConstraintUsage[constraint].argvIndex = 1;
    if (!is_numeric(column) && sqlite3_vtab_in(info, constraint, -1)) {
        sqlite3_vtab_in(info, constraint, 1);
        info->idxStr = (char *)"IN";
    }
}

/* Takes one equality, the best, or else a range. SQLite checks each row against it again. */
int cursor_plan(sqlite3_vtab *table, sqlite3_index_info *info)
{
    const Writable *writable = writable_of(table);
    int best = -1;
    info->idxNum = FIND_RANGE;
    info->estimatedCost = 1e6;
    for (int i = 0; i < info->nConstraint; i++) {
        int index = MAX(info->aConstraint[i].iColumn, COLUMN_ROWID);
        const Column *column = column_at(writable, index);
        double cost =
            index == COLUMN_ROWID || (column && table_has_key(writable->table, column)) ? 1 : 100;
        if (info->aConstraint[i].usable && info->aConstraint[i].op == SQLITE_INDEX_CONSTRAINT_EQ &&
            (index == COLUMN_ROWID || column) && cost < info->estimatedCost &&
            g_ascii_strcasecmp(sqlite3_vtab_collation(info, i), "BINARY") == 0) {
            best = i;
            info->idxNum = index;
            info->estimatedCost = cost;
        }
    }
    if (best >= 0)
        plan_equality(info, best, column_at(writable, info->idxNum));
    else
        plan_range(info);
    info->estimatedRows = (int64_t)info->estimatedCost;
    return SQLITE_OK;
}

static int64_t number_of(const VirtualCursor *cursor)
{
    return (int64_t)(uintptr_t)cursor;
}

/* A cursor that is started again is the inner loop of a join. Its column is indexed then, or the
 * join would take quadratic time. */
static sqlite3_stmt *prepare_rows(const Writable *writable, VirtualCursor *cursor, int way,
                                  const char *bounds, bool is_converted, GError **error)
{
    Catalog *catalog = writable->access->catalog;
    const char *table = writable->table->name;
    const Column *column = column_at(writable, way);
    g_autofree char *select = select_scanned(writable);
    if (way == FIND_RANGE)
        return query_compile(catalog, error, "%s%s", select, bounds ? bounds : "");
    cursor->is_indexed =
        column && (is_converted || (cursor->starts > 1 && !table_has_key(writable->table, column)));
    if (!cursor->is_indexed)
        return query_compile(catalog, error, "%s WHERE \"%w\" = ?1", select,
                             column ? column->name : "_rowid");
    if (!query_execute(catalog, error,
                       "INSERT INTO rowfs_probes SELECT %lld, \"%w\", _rowid FROM temp.\"%w\" "
                       "WHERE \"%w\" NOT NULL",
                       number_of(cursor), column->name, table, column->name))
        return NULL;
    return query_compile(catalog, error,
                         "%s WHERE _rowid IN "
                         "(SELECT row FROM rowfs_probes WHERE cursor = %lld AND value = ?1)",
                         select, number_of(cursor));
}

/* Whether the comparison may turn the column's text into numbers, so that '03' equals 3. */
static bool may_convert(const Column *column, sqlite3_value **arguments)
{
    if (is_numeric(column))
        return false;
    int type = sqlite3_value_type(arguments[0]);
    return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

/* Selects the rows that are in the set, or all if its values may be converted or are too many. */
static int start_in_set(VirtualCursor *cursor, const Column *column, sqlite3_value *set)
{
    const Writable *writable = writable_of(cursor->base.pVtab);
    g_autoptr(GString) marks = g_string_new(NULL);
    int count = 0;
    bool is_scan = false;
    sqlite3_value *value;
    for (sqlite3_vtab_in_first(set, &value); value && !is_scan; sqlite3_vtab_in_next(set, &value)) {
        g_string_append(marks, count ? ", ?" : "?");
        is_scan = ++count > MAX_SET_SIZE || may_convert(column, &value);
    }

    g_autoptr(GError) error = NULL;
    g_autofree char *select = select_scanned(writable);
    sqlite3_finalize(cursor->rows);
    cursor->rows =
        query_compile(writable->access->catalog, &error, is_scan ? "%s" : "%s WHERE \"%w\" IN (%s)",
                      select, column->name, marks->str);
    if (!cursor->rows)
        return virtual_fail(cursor->base.pVtab, error);
    count = 0;
    for (sqlite3_vtab_in_first(set, &value); value && !is_scan; sqlite3_vtab_in_next(set, &value))
        sqlite3_bind_value(cursor->rows, ++count, value);
    return virtual_next(&cursor->base);
}

int cursor_start(sqlite3_vtab_cursor *base, int way, const char *bounds, int count,
                 sqlite3_value **arguments)
{
    VirtualCursor *cursor = (VirtualCursor *)base;
    g_autoptr(GError) error = NULL;
    const Writable *writable = writable_of(base->pVtab);
    if (way != FIND_RANGE && bounds)
        return start_in_set(cursor, column_at(writable, way), arguments[0]);
    bool is_converted = may_convert(column_at(writable, way), arguments);
    if ((++cursor->starts <= 2 || is_converted) && !cursor->is_indexed) {
        sqlite3_finalize(cursor->rows);
        cursor->rows = prepare_rows(writable, cursor, way, bounds, is_converted, &error);
    }
    if (!cursor->rows)
        return virtual_fail(base->pVtab, error);
    sqlite3_reset(cursor->rows);
    for (int i = 0; i < count; i++)
        sqlite3_bind_value(cursor->rows, i + 1, arguments[i]);
    return virtual_next(base);
}

int cursor_close(sqlite3_vtab_cursor *base)
{
    const VirtualCursor *cursor = (VirtualCursor *)base;
    sqlite3_reset(cursor->rows);
    sqlite3_reset(writable_of(base->pVtab)->lookup);
    if (cursor->is_indexed)
        query_run(writable_of(base->pVtab)->access->catalog,
                  "DELETE FROM rowfs_probes WHERE cursor = ?2", ARGS(arg_int(number_of(cursor))),
                  NULL);
    return virtual_close(base);
}

bool writable_look_up(Writable *writable, int64_t id, GError **error)
{
    Catalog *catalog = writable->access->catalog;
    if (!writable->lookup)
        writable->lookup = query_compile(
            catalog, error, "SELECT * FROM temp.\"%w\" WHERE _rowid = ?2", writable->table->name);
    sqlite3_stmt *row = writable->lookup;
    if (!row)
        return false;
    if (sqlite3_stmt_busy(row) && sqlite3_column_int64(row, COLUMN_ROWID) == id)
        return true;
    sqlite3_reset(row);
    Query query = query_start_prepared(catalog, row, ARGS(arg_int(id)));
    query_next(&query);
    return query_ok(&query, error);
}

/* SQLite also reads columns that a statement does not name, as for USING and UPDATE ... FROM. */
int cursor_give(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int column)
{
    Writable *writable = writable_of(cursor->pVtab);
    if (sqlite3_vtab_nochange(context))
        return SQLITE_OK;
    if (column == COLUMN_ROWID || writable->is_scanned[column])
        return virtual_column(cursor, context, column);

    g_autoptr(GError) error = NULL;
    sqlite3_int64 id;
    virtual_rowid(cursor, &id);
    if (!writable_look_up(writable, id, &error))
        return virtual_fail(cursor->pVtab, error);
    sqlite3_result_value(context, sqlite3_column_value(writable->lookup, column));
    return SQLITE_OK;
}
