/* process.h - the state that all catalogs of a process share: one reader for each cache directory,
 * because LMDB may be opened only once in a process, and the handling of fork().
 *
 * A child has none of its parent's threads or file locks, so nothing may stay open across a fork.
 * fork() therefore waits for the library calls under way and closes the sessions and readers.
 * Parent and child each reopen them on demand.
 * Threads: any thread may call. */
#pragma once

#include "base/pool.h"
#include "read/reader.h"

/* A library call in progress, for which fork() waits. A thread holds at most one, takes it before
 * any other lock, and runs none of the application's callbacks while it has it. */
typedef pthread_rwlock_t Call;

/* NULL in a child that cannot use the library; see process_begin_unguarded(). */
Call *call_begin(GError **error);

void call_end(void);

static inline void call_cleanup(Call *)
{
    call_end();
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Call, call_cleanup)

/* These bracket a write from an Arrow stream, which runs the application's callbacks and so cannot
 * hold a Call. A child that is forked in between cannot use the library, because its SQLite would
 * believe that it holds the parent's locks. */
void process_begin_unguarded(void);
void process_end_unguarded(void);

/* One catalog's use of a shared reader. The callers of the functions below hold a Call. */
typedef struct Registration Registration;

/* `close` must end all use of the reader and pool. It is called before each fork, and by
 * process_unregister(). ERROR_USAGE: the process has that cache directory open with other
 * options. */
Registration *process_register(const ReaderOptions *options, void (*close)(void *data), void *data,
                               GError **error);

void process_unregister(Registration *registration);

const ReaderOptions *registration_options(const Registration *registration);
Reader *registration_reader(Registration *registration);

/* The thread pool to pass to blob_gather(). */
Pool *registration_pool(Registration *registration);
