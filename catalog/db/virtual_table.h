/* virtual_table.h - the common part of SQLite virtual tables whose rows are those of a query of the
 * catalog. Its first column is the row id. */
#pragma once

#include "catalog/db/catalog.h"

typedef struct {
    sqlite3_vtab base;
    Catalog *catalog;
    void *data;
} VirtualTable;

typedef struct {
    sqlite3_vtab_cursor base;
    sqlite3_stmt *rows; /* xFilter sets it, then calls virtual_next() */
    bool ended;
    unsigned starts; /* for xFilter to count */
    bool is_indexed; /* for xFilter to note that it has built an index */
} VirtualCursor;

/* For xConnect. `schema` is the table's CREATE TABLE. */
int virtual_connect(sqlite3 *db, const char *schema, Catalog *catalog, void *data,
                    sqlite3_vtab **table);

/* Makes `error` the statement's, and returns the code for that. */
int virtual_fail(sqlite3_vtab *table, const GError *error);

int virtual_disconnect(sqlite3_vtab *table);
int virtual_open(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor);
int virtual_close(sqlite3_vtab_cursor *cursor);
int virtual_next(sqlite3_vtab_cursor *cursor);
int virtual_eof(sqlite3_vtab_cursor *cursor);
int virtual_column(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int column);
int virtual_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *id);

/* Those that no table needs to change, for the initializer of an sqlite3_module. */
#define VIRTUAL_METHODS                                                              \
    .xDisconnect = virtual_disconnect, .xOpen = virtual_open, .xNext = virtual_next, \
    .xEof = virtual_eof, .xRowid = virtual_rowid
