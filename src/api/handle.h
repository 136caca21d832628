/* handle.h - the inside of a RowfsCatalog. Private to src/api. */
#pragma once

#include "api/process.h"
#include "api/rowfs.h"
#include "base/error.h"
#include "read/blob/session.h"

#include <sys/types.h>

/* An SQL engine with a connection of its own, so that a query may fetch while others look. */
typedef struct Querier Querier;

void querier_free(Querier *querier);

/* Its references are counted by shared.h. */
struct RowfsCatalog {
    char *path;
    char *at; /* may be NULL */
    bool is_replica;
    Member *member;

    pthread_mutex_t mutex; /* guards the rest, and the session's connection; taken after a Call */
    Session *session;      /* NULL until it is needed, and again after a fork */
    GPtrArray *tables;     /* of Table: those that were asked for at the session's commit */
    struct Hold *hold;     /* of the commit `at`, also while there is no session */
    Querier *querier;      /* the last that was used, kept for the next script; or NULL */
    ino_t inode;           /* of the file at `path` when it was first seen; else 0 */
};

/* One thread's look at the catalog: all that it asks of the connection is of one commit. It is a
 * Call, and keeps the handle's mutex, so nothing is to be fetched meanwhile. */
typedef RowfsCatalog Look;

Look *look_begin(RowfsCatalog *handle, GError **error);

void look_end(Look *look);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Look, look_end)

/* It lasts as long as the look. ERROR_USAGE: there is no such table. */
const Table *look_table(Look *look, const char *name, GError **error);

/* Needs the mutex. ERROR_CHANGED: another catalog has taken the place of the one that is open,
 * whose row ids would mean other rows. */
bool handle_check_file(RowfsCatalog *handle, GError **error);

/* Needs a Call, and lasts as long. */
BlobReader *handle_blobs(RowfsCatalog *handle, GError **error);

/* Fills in `out` from `error`, and returns its code. That is 0 if there is no error. */
int report(const GError *error, RowfsError *out);
