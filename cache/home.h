/* home.h - the directory that holds the index and the segments, which one user's processes share.
 *
 * The index is never synced, and LMDB may crash on a damaged file. So the last process to leave
 * seals it with a checksum, and the first to come empties the directory unless the seal holds, or
 * the index was left open since this boot, when the page cache still has all of it, and nothing
 * else has written to it. No call waits long for another process, which may have been suspended.
 * Threads: any thread may call, and one may take turns. */
#pragma once

#include "cache/index.h"

typedef struct Home Home;

/* Makes what is missing of `cache_directory`. Starts afresh if the index is too large for
 * `budget`, since it never shrinks; 0 means no budget. */
Home *home_enter(const char *cache_directory, uint64_t budget, GError **error);

Home *home_ref(Home *home);
void home_unref(Home *home);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Home, home_unref)

const char *home_path(const Home *home);
int home_fd(const Home *home);
Index *home_index(const Home *home);

/* False once it has been deleted, wholly or in part. It is made again when all have left it. */
bool home_is_intact(const Home *home);

/* These go around each change of the index. */
bool home_take_turn(Home *home, GError **error);
void home_end_turn(Home *home);

/* The disk space that the rest of the cache directory takes: catalogs of mounted sources. */
uint64_t home_other_bytes(const Home *home);
