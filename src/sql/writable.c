#include "sql/writable.h"

#include "catalog/functions.h"
#include "catalog/query.h"
#include "catalog/virtual.h"
#include "sql/assign.h"

/* The columns are `_rowid`, the table's own, and `_source`, as in its view. The first and last are
 * hidden, so that an INSERT without names takes the table's own. */
enum {
    COLUMN_ROWID,
    FIRST_OWN
};

/* How a cursor finds its rows. Beyond these, the number says which column must equal a value. */
enum {
    FIND_ALL = -1,
    FIND_ROWID = COLUMN_ROWID
};

typedef struct Writable {
    Writer *writer;
    Access *access;
    sqlite3 *db;
    Table *table;
    Assigner *assigner;
    bool *is_scanned;      /* for each column; see note_read() */
    struct Writable *next; /* of the same connection */
    TableWriter *target;   /* NULL until a row changes */
    sqlite3_stmt *lookup;  /* see look_up() */
} Writable;

static void writable_free(void *data)
{
    Writable *writable = data;
    sqlite3_finalize(writable->lookup);
    assigner_free(writable->assigner);
    table_free(writable->table);
    g_free(writable->is_scanned);
    g_free(writable);
}

static Writable *writable_of(const sqlite3_vtab *table)
{
    return ((const VirtualTable *)table)->data;
}

static const Column *column_at(const Writable *writable, int index)
{
    const GArray *columns = writable->table->columns;
    return index >= FIRST_OWN && index < FIRST_OWN + (int)columns->len
               ? &g_array_index(columns, Column, index - FIRST_OWN)
               : NULL;
}

/* Cursors select only the columns that statements have named, since a handle, an echo or `_source`
 * costs more than the scan. An authorizer finds them: in an UPDATE, `colUsed` has all bits set. */
static int note_read(void *first, int action, const char *table, const char *column,
                     const char *database G_GNUC_UNUSED, const char *view G_GNUC_UNUSED)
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

static int connect_table(sqlite3 *db, void *data, int count G_GNUC_UNUSED,
                         const char *const *arguments G_GNUC_UNUSED, sqlite3_vtab **table,
                         char **message G_GNUC_UNUSED)
{
    Writable *writable = data;
    g_autoptr(GString) schema = g_string_new("CREATE TABLE x (_rowid HIDDEN");
    for (int i = FIRST_OWN; column_at(writable, i); i++)
        append_sql(schema, ", \"%w\"", column_at(writable, i)->name);
    g_string_append(schema, ", _source HIDDEN)");
    sqlite3_vtab_config(db, SQLITE_VTAB_CONSTRAINT_SUPPORT, 1);
    return virtual_connect(db, schema->str, writable->access->catalog, writable, table);
}

/* Takes one equality, the best. SQLite checks each row against it again. */
static int plan(sqlite3_vtab *table, sqlite3_index_info *info)
{
    const Writable *writable = writable_of(table);
    int best = -1;
    info->idxNum = FIND_ALL;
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
        info->aConstraintUsage[best].argvIndex = 1;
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
                                  GError **error)
{
    Catalog *catalog = writable->access->catalog;
    const char *table = writable->table->name;
    const Column *column = column_at(writable, way);
    g_autofree char *select = select_scanned(writable);
    if (way == FIND_ALL)
        return query_compile(catalog, error, "%s", select);
    if (!column || table_has_key(writable->table, column) || cursor->starts == 1)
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

static int start(sqlite3_vtab_cursor *base, int way, const char *text G_GNUC_UNUSED, int count,
                 sqlite3_value **arguments)
{
    VirtualCursor *cursor = (VirtualCursor *)base;
    g_autoptr(GError) error = NULL;
    if (++cursor->starts <= 2) {
        sqlite3_finalize(cursor->rows);
        cursor->rows = prepare_rows(writable_of(base->pVtab), cursor, way, &error);
    }
    if (!cursor->rows)
        return virtual_fail(base->pVtab, error);
    sqlite3_reset(cursor->rows);
    if (count > 0)
        sqlite3_bind_value(cursor->rows, 1, arguments[0]);
    return virtual_next(base);
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    const VirtualCursor *cursor = (VirtualCursor *)base;
    sqlite3_reset(cursor->rows);
    sqlite3_reset(writable_of(base->pVtab)->lookup);
    if (cursor->starts > 1)
        query_run(writable_of(base->pVtab)->access->catalog,
                  "DELETE FROM rowfs_probes WHERE cursor = ?2", ARGS(arg_int(number_of(cursor))),
                  NULL);
    return virtual_close(base);
}

/* Brings `lookup` to all columns of a row. If the row has gone, the statement is not busy. */
static bool look_up(Writable *writable, int64_t id, GError **error)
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
static int give(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int column)
{
    Writable *writable = writable_of(cursor->pVtab);
    if (sqlite3_vtab_nochange(context))
        return SQLITE_OK;
    if (column == COLUMN_ROWID || writable->is_scanned[column])
        return virtual_column(cursor, context, column);

    g_autoptr(GError) error = NULL;
    sqlite3_int64 id;
    virtual_rowid(cursor, &id);
    if (!look_up(writable, id, &error))
        return virtual_fail(cursor->pVtab, error);
    sqlite3_result_value(context, sqlite3_column_value(writable->lookup, column));
    return SQLITE_OK;
}

static bool is_assigned(sqlite3_value *value)
{
    return value && sqlite3_value_type(value) != SQLITE_NULL;
}

static bool is_same(sqlite3_value *a, sqlite3_value *b)
{
    int type = sqlite3_value_type(a);
    if (type != sqlite3_value_type(b))
        return false;
    if (type == SQLITE_TEXT || type == SQLITE_BLOB) {
        int size = sqlite3_value_bytes(a);
        return size == sqlite3_value_bytes(b) &&
               (size == 0 || memcmp(sqlite3_value_blob(a), sqlite3_value_blob(b), size) == 0);
    }
    return sqlite3_value_int64(a) == sqlite3_value_int64(b) &&
           sqlite3_value_double(a) == sqlite3_value_double(b);
}

/* Puts NULL for each value that an UPDATE leaves alone. SQLite 3.40 marks none of them in an
 * UPDATE ... FROM, so there they are compared with the row, which an earlier match may have changed
 * or replaced. */
static bool drop_unchanged(Writable *writable, int64_t id, sqlite3_value **values, int count,
                           GError **error)
{
    bool is_marked = sqlite3_value_nochange(values[COLUMN_ROWID]);
    if (!is_marked && (!edit_flush(writable->target, error) || !look_up(writable, id, error)))
        return false;
    sqlite3_stmt *row = writable->lookup;
    for (int i = 0; i < count; i++)
        if (is_marked ? sqlite3_value_nochange(values[i])
                      : !sqlite3_stmt_busy(row) || is_same(values[i], sqlite3_column_value(row, i)))
            values[i] = NULL;
    sqlite3_reset(row);
    return true;
}

/* `id` is the row's, or -1 for a new one. `violated` says that the failure is a constraint's, which
 * OR IGNORE passes over. */
static bool put_row(Writable *writable, int64_t id, sqlite3_value **values, bool *violated,
                    GError **error)
{
    const Table *table = writable->table;
    Assigner *assigner = writable->assigner;
    const Assignment *row = assigner_row(assigner);
    const Column *missing = assigner_find_missing(assigner, values);
    *violated = missing != NULL;
    if (missing)
        return fail(error, ERROR_INVALID, "NOT NULL constraint failed: %s.%s", table->name,
                    missing->name);

    int64_t rival;
    if (!assigner_take_plain(assigner, values, error) ||
        !edit_find_key(writable->target, row, &rival, error))
        return false;
    if (rival >= 0 && rival != id) {
        *violated = sqlite3_vtab_on_conflict(writable->db) != SQLITE_REPLACE;
        if (*violated)
            return fail(error, ERROR_INVALID,
                        "UNIQUE constraint failed: %s.%s; row %" G_GINT64_FORMAT
                        " has that key, and OR REPLACE replaces it",
                        table->name, table->key, rival);
        /* A row is known by its key, so one that replaces it carries on its id. */
        if (id < 0)
            id = rival;
        else if (!edit_delete(writable->target, rival, error))
            return false;
    }
    return assigner_take_blobs(assigner, values, error) &&
           (id < 0 ? edit_insert(writable->target, row, &id, error)
                   : edit_update(writable->target, id, row, error));
}

/* SQLite gives the old row id or null, and but for a deletion the new one and the columns. */
static bool change_row(Writable *writable, int count, sqlite3_value **arguments, bool *violated,
                       GError **error)
{
    if (!writable->target &&
        !(writable->target = writer_table(writable->writer, writable->table->name, NULL, error)))
        return false;
    bool is_new = sqlite3_value_type(arguments[0]) == SQLITE_NULL;
    int64_t id = is_new ? -1 : sqlite3_value_int64(arguments[0]);
    if (count == 1)
        return edit_delete(writable->target, id, error);

    count -= 2;
    g_autofree sqlite3_value **values = g_memdup2(arguments + 2, count * sizeof(gpointer));
    if (!is_new && !drop_unchanged(writable, id, values, count, error))
        return false;
    bool moves = is_new ? is_assigned(arguments[1]) : sqlite3_value_int64(arguments[1]) != id;
    if (moves || is_assigned(values[COLUMN_ROWID]) || is_assigned(values[count - 1]))
        return fail(error, ERROR_INVALID, "%s: _rowid and _source cannot be set",
                    writable->table->name);
    bool put = put_row(writable, id, values + FIRST_OWN, violated, error);
    assigner_reset(writable->assigner);
    return put && packer_rest(writable->access->packer, error);
}

static int update(sqlite3_vtab *table, int count, sqlite3_value **arguments,
                  sqlite3_int64 *id G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    bool violated = false;
    if (change_row(writable_of(table), count, arguments, &violated, &error))
        return SQLITE_OK;
    int status = virtual_fail(table, error);
    return violated ? SQLITE_CONSTRAINT : error_is(error, ERROR_INVALID) ? SQLITE_MISMATCH : status;
}

sqlite3 *writable_open(Writer *writer, Access *access, GError **error)
{
    static const sqlite3_module module = {
        .xConnect = connect_table,
        .xBestIndex = plan,
        .xFilter = start,
        .xColumn = give,
        .xClose = close_cursor,
        .xUpdate = update,
        VIRTUAL_METHODS,
    };
    catalog_db(access->catalog); /* makes the views that cursors read */
    g_autoptr(GPtrArray) tables = table_list(access->catalog, error);
    if (!tables)
        return NULL;
    sqlite3 *db;
    if (sqlite3_open_v2(":memory:", &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) !=
        SQLITE_OK)
        g_error("out of memory");
    sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    functions_register(access->catalog, db);
    access_register_reading(db, access);
    access_register_makers(db, access);

    Writable *first = NULL;
    while (tables->len > 0) {
        Table *table = g_ptr_array_steal_index_fast(tables, 0);
        bool *is_scanned = g_new0(bool, FIRST_OWN + table->columns->len + 1);
        Writable writable = {writer,     access, db, table, assigner_new(access, table),
                             is_scanned, first};
        first = g_memdup2(&writable, sizeof writable);
        sqlite3_create_module_v2(db, table->name, &module, first, writable_free);
    }
    sqlite3_set_authorizer(db, note_read, first);
    return db;
}

bool writable_step(sqlite3_stmt *statement, GError **error)
{
    int status = sqlite3_step(statement);
    bool is_invalid = status == SQLITE_CONSTRAINT || status == SQLITE_MISMATCH;
    return status == SQLITE_DONE || fail(error, is_invalid ? ERROR_INVALID : ERROR_FAILED, "%s",
                                         sqlite3_errmsg(sqlite3_db_handle(statement)));
}
