/* process.h - what all of a process's catalogs share: one reader for each cache directory, as LMDB
 * demands, and the handling of fork().
 *
 * A child has none of its parent's threads or file locks, so nothing that is open may cross a fork.
 * fork() therefore waits for the calls under way, and closes all that can be opened again; parent
 * and child then do that as they need it. Threads: any thread may call. */
#pragma once

#include "base/pool.h"
#include "read/reader.h"

/* While any is held, fork() waits. A thread holds one at most, and calls no code of the program's
 * meanwhile. This comes before all other locks. */
typedef pthread_rwlock_t Call;

/* NULL in a child that cannot use the library; see process_begin_unguarded(). */
Call *call_begin(GError **error);

void call_end(void);

static inline void call_cleanup(Call *)
{
    call_end();
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Call, call_cleanup)

/* For writing from a stream, which does call the program's code, and so cannot make fork() wait.
 * A child that is forked between these two would have SQLite count on its parent's locks. */
void process_begin_unguarded(void);
void process_end_unguarded(void);

/* The rest needs a Call. */
typedef struct Member Member;

/* `close` is called before each fork, and on leaving. It ends all use of the reader and pool.
 * ERROR_USAGE: the process has that cache directory open with other options. */
Member *process_join(const ReaderOptions *options, void (*close)(void *data), void *data,
                     GError **error);

void process_leave(Member *member);

const ReaderOptions *member_options(const Member *member);
Reader *member_reader(Member *member);

/* Threads for blob_gather(). */
Pool *member_helpers(Member *member);
