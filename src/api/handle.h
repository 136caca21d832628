/* handle.h - the definition of RowfsCatalog, which is private to src/api. */
#pragma once

#include "api/process.h"
#include "api/rowfs.h"
#include "base/error.h"
#include "read/blob/session.h"

#include <sys/types.h>

/* An SQL engine with its own connection, so that a slow query does not block other calls. */
typedef struct SqlRunner SqlRunner;

void sql_runner_free(SqlRunner *runner);

/* It is reference-counted with shared_ref() and shared_unref(). */
struct RowfsCatalog {
    char *path;
    char *at; /* may be NULL */
    bool is_replica;
    Registration *registration;

    pthread_mutex_t mutex; /* guards the rest, and the session's connection; taken after a Call */
    Session *session;      /* NULL until it is needed, and again after a fork */
    GPtrArray *tables;     /* of Table: those that were asked for at the session's commit */
    struct Hold *hold;     /* of the commit `at`, also while there is no session */
    SqlRunner *runner;     /* the last that was used, kept for the next script; or NULL */
    ino_t inode;           /* of the file at `path` when it was first seen; else 0 */
};

/* A read transaction on the handle's connection, in which all queries see the same commit. It holds
 * a Call and the handle's mutex, so the caller must not fetch blobs until it has ended. */
typedef RowfsCatalog ReadTxn;

ReadTxn *read_txn_begin(RowfsCatalog *handle, GError **error);

void read_txn_end(ReadTxn *txn);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReadTxn, read_txn_end)

/* The table is valid until the transaction ends. ERROR_USAGE: there is no such table. */
const Table *read_txn_table(ReadTxn *txn, const char *name, GError **error);

/* The caller holds the handle's mutex. ERROR_CHANGED: the file was replaced by another catalog, in
 * which the same row ids would mean other rows. */
bool handle_check_file(RowfsCatalog *handle, GError **error);

/* The caller holds a Call. The reader is valid until that Call ends. */
BlobReader *handle_blobs(RowfsCatalog *handle, GError **error);

/* Fills in `out` from `error`, and returns its code. That is 0 if there is no error. */
int report(const GError *error, RowfsError *out);
