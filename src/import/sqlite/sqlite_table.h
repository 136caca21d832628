/* sqlite_table.h - which table of someone's SQLite database to import, and how it is built. */
#pragma once

#include "import/scan/scan.h"
#include "read/codec/sqlite_database.h"

typedef struct {
    const char *name;
    const char *collation;
} KeyColumn;

typedef struct {
    const char *name;
    GArray *columns;   /* of Column: name, type and has_files */
    GArray *key;       /* of KeyColumn: the primary key, or none if the rowid identifies a row */
    char *joint_key;   /* names a new column to stand for a key of several; else NULL */
    const char *rowid; /* a name for it that no column hides; NULL in a WITHOUT ROWID table */
    bool can_seek;     /* sqlite3_blob_open() works on it */
    GStringChunk *texts;
} SqliteTable;

/* The one that --table names, else the only one, else the only one with blobs. */
SqliteTable *sqlite_table_choose(Database *database, const SourceOptions *options, GError **error);

void sqlite_table_free(SqliteTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SqliteTable, sqlite_table_free)
