/* connection.h - the inside of a Catalog. Private to catalog/. */
#pragma once

#include "catalog/db/table.h"

/* Enough for the objects that a mount's readers have in use at one time. */
#define OBJECT_SLOTS 1024

struct Catalog {
    sqlite3 *db;
    char *path;
    char *directory;     /* where relative names lie; ends in a slash */
    Object *publication; /* NULL unless it is a replica; see replica.h */
    int64_t commit;
    int format;
    Catalog *original;      /* the file at `path`, where `db` is an upgraded copy of it; or NULL */
    Catalog *superseded;    /* what this was before it left such a copy; or NULL */
    GHashTable *statements; /* see query_cache_new() */
    GHashTable *arg_functions; /* names by width; see arg_rows.h */
    bool has_functions, has_views;
    GArray *operands;            /* of Operand: see operand_to_handle() */
    bool accepts_stored_handles; /* see operand.h */
    bool shares_transaction;     /* its pool keeps a read transaction open */
    CatalogPool *pool;

    struct {
        int64_t id;
        Object *object;
    } objects[OBJECT_SLOTS];

    struct {
        int64_t id;
        Holds holds;
    } columns[16];

    /* What the table last asked about adds to the names of its numbered files. */
    struct {
        int64_t table;
        char *ext, *main_column;
    } naming;
};

/* Where query_start() and query_start_rows() keep their statements. */
GHashTable *query_cache_new(void);

/* A hardened connection to a file that has not been looked at. `flags` are SQLITE_OPEN_*. */
Catalog *connection_open(const char *path, int flags, GError **error);

/* Verifies the file, and pins the connection to its newest commit. */
bool connection_pin(Catalog *catalog, GError **error);

/* The same, and upgrades a file of an older format in a transaction of its own. */
bool connection_upgrade(Catalog *catalog, GError **error);

/* Opens and upgrades an existing file, to change it apart from any commit. */
Catalog *connection_open_to_change(const char *path, GError **error);

/* Replaces all that the file of `to` holds, in one step. */
bool connection_copy(Catalog *from, Catalog *to, GError **error);

/* Whether its file has been renamed, replaced or deleted since it was opened. */
bool connection_has_moved(Catalog *catalog);

/* Empties the log after a commit, which stands even where a long query holds the log back. */
void connection_checkpoint(Catalog *catalog);

/* Absolute and free of symbolic links, also where the file does not exist yet. */
char *connection_real_path(const char *path);
