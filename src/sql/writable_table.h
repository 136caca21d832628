/* writable_table.h - one table of a writable connection, and the cursors that read it. Private to
 * writable.c and writable_cursor.c. Threads: as the Writer. */
#pragma once

#include "catalog/db/virtual_table.h"
#include "sql/assign.h"

/* The columns are `_rowid`, the table's own, and `_source`, as in its view. The first and last are
 * hidden, so that an INSERT without names takes the table's own. */
enum {
    COLUMN_ROWID,
    FIRST_OWN
};

typedef struct Writable {
    Writer *writer;
    Access *access;
    sqlite3 *db;
    Table *table;
    Assigner *assigner;
    bool *is_scanned;      /* for each column; see cursors_note_read() */
    struct Writable *next; /* of the same connection */
    TableWriter *target;   /* NULL until a row changes */
    sqlite3_stmt *lookup;  /* see writable_look_up() */
} Writable;

static inline Writable *writable_of(const sqlite3_vtab *table)
{
    return ((const VirtualTable *)table)->data;
}

static inline const Column *column_at(const Writable *writable, int index)
{
    const GArray *columns = writable->table->columns;
    return index >= FIRST_OWN && index < FIRST_OWN + (int)columns->len
               ? &g_array_index(columns, Column, index - FIRST_OWN)
               : NULL;
}

/* Cursors select only the columns that statements have named, since a handle or `_source`
 * costs more than the scan. An authorizer finds them: in an UPDATE, `colUsed` has all bits set. */
int cursors_note_read(void *first, int action, const char *table, const char *column,
                      const char *database, const char *view);

/* The module's xBestIndex, xFilter, xColumn and xClose. */
int cursor_plan(sqlite3_vtab *table, sqlite3_index_info *info);
int cursor_start(sqlite3_vtab_cursor *base, int way, const char *bounds, int count,
                 sqlite3_value **arguments);
int cursor_give(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int column);
int cursor_close(sqlite3_vtab_cursor *base);

/* Brings `lookup` to all columns of a row. If the row has gone, the statement is not busy. */
bool writable_look_up(Writable *writable, int64_t id, GError **error);
