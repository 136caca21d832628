#include "sql/writable.h"

#include "catalog/db/column_type.h"
#include "catalog/sql/functions.h"
#include "sql/writable_table.h"

static void writable_free(void *data)
{
    Writable *writable = data;
    sqlite3_finalize(writable->lookup);
    assigner_free(writable->assigner);
    table_free(writable->table);
    g_free(writable->is_scanned);
    g_free(writable);
}

static int connect_table(sqlite3 *db, void *data, int, const char *const *, sqlite3_vtab **table,
                         char **)
{
    Writable *writable = data;
    g_autoptr(GString) schema = g_string_new("CREATE TABLE x (_rowid INTEGER HIDDEN");
    for (int i = FIRST_OWN; column_at(writable, i); i++)
        append_sql(schema, ", \"%w\"%s", column_at(writable, i)->name,
                   column_type_declaration(column_at(writable, i)->type));
    g_string_append(schema, ", _source TEXT HIDDEN)");
    sqlite3_vtab_config(db, SQLITE_VTAB_CONSTRAINT_SUPPORT, 1);
    return virtual_connect(db, schema->str, writable->access->catalog, writable, table);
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
    if (!is_marked &&
        (!edit_flush(writable->target, error) || !writable_look_up(writable, id, error)))
        return false;
    sqlite3_stmt *row = writable->lookup;
    for (int i = 0; i < count; i++)
        if (is_marked ? sqlite3_value_nochange(values[i])
                      : !sqlite3_stmt_busy(row) || is_same(values[i], sqlite3_column_value(row, i)))
            values[i] = NULL;
    sqlite3_reset(row);
    return true;
}

/* The statement chose its rows beforehand, so this one may itself have been replaced by now. */
static bool displace(Writable *writable, int64_t id, int64_t rival, GError **error)
{
    bool exists;
    return table_has_row(writable->access->catalog, writable->table->id, id, &exists, error) &&
           (!exists || edit_delete(writable->target, rival, error));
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
    bool is_new = id < 0;
    if (rival >= 0 && rival != id) {
        *violated = sqlite3_vtab_on_conflict(writable->db) != SQLITE_REPLACE;
        if (*violated)
            return fail(error, ERROR_INVALID,
                        "UNIQUE constraint failed: %s.%s; row %" G_GINT64_FORMAT
                        " has that key, and OR REPLACE replaces it",
                        table->name, table->key, rival);
        /* A row is known by its key, so one that replaces it carries on its id. */
        if (is_new)
            id = rival;
        else if (!displace(writable, id, rival, error))
            return false;
    }
    if (!assigner_take_blobs(assigner, values, error) ||
        !(id < 0 ? edit_insert(writable->target, row, &id, error)
                 : edit_update(writable->target, id, row, error)))
        return false;
    if (is_new)
        writable->access->tally.last_row = id;
    return true;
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
    return put && packer_seal_if_full(writable->access->packer, error);
}

static int update(sqlite3_vtab *table, int count, sqlite3_value **arguments, sqlite3_int64 *)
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
        .xBestIndex = cursor_plan,
        .xFilter = cursor_start,
        .xColumn = cursor_give,
        .xClose = cursor_close,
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
    access_register(db, access);

    Writable *first = NULL;
    while (tables->len > 0) {
        Table *table = g_ptr_array_steal_index_fast(tables, 0);
        bool *is_scanned = g_new0(bool, FIRST_OWN + table->columns->len + 1);
        Writable writable = {writer,     access, db, table, assigner_new(access, table),
                             is_scanned, first};
        first = g_memdup2(&writable, sizeof writable);
        sqlite3_create_module_v2(db, table->name, &module, first, writable_free);
    }
    sqlite3_set_authorizer(db, cursors_note_read, first);
    return db;
}

bool writable_step(sqlite3_stmt *statement, Tally *tally, GError **error)
{
    int status = sqlite3_step(statement);
    tally->changes = status == SQLITE_DONE ? sqlite3_changes64(sqlite3_db_handle(statement)) : 0;
    tally->total_changes += tally->changes;
    bool is_invalid = status == SQLITE_CONSTRAINT || status == SQLITE_MISMATCH;
    return status == SQLITE_DONE || fail(error, is_invalid ? ERROR_INVALID : ERROR_FAILED, "%s",
                                         sqlite3_errmsg(sqlite3_db_handle(statement)));
}
