/* lmdb_env.h - the index's LMDB environment. A process may have it open only once, or it breaks
 * its own locks, so all of a process's caches share it. A forked child opens its own.
 * Threads: any thread may call. */
#pragma once

#include "base/error.h"

#include <lmdb.h>
#include <stdint.h>

#define INDEX_FILE_NAME "data.mdb"
#define LOCK_FILE_NAME "lock.mdb"

/* LMDB tells its users apart by process id, and one in another PID namespace has this one's. */
#define ERROR_PID_TAKEN ERROR_CHANGED

typedef struct {
    MDB_env *env;
    MDB_dbi extents, places, segments, totals;
} Environment;

/* Only a caller that `is_alone` in the directory makes what is missing. Any other writes nothing,
 * and so waits for no writer. ERROR_INVALID: the file is damaged. */
const Environment *environment_open(const char *directory, bool is_alone, GError **error);
void environment_close(const Environment *environment);

/* The bytes that the file has in use. */
uint64_t environment_size(const Environment *environment);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(MDB_txn, mdb_txn_abort)
