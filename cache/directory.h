/* directory.h - the directory that holds the index and the segments, which one user's processes
 * share.
 *
 * The index is never synced, and LMDB may crash on a damaged file. So the last process to leave
 * seals it with a checksum, and the first to come empties the directory unless the seal holds, or
 * the index was left open since this boot, when the page cache still has all of it, and nothing
 * else has written to it. No call waits long for another process, which may have been suspended.
 * Threads: any thread may call, and one may take turns. */
#pragma once

#include "cache/index.h"

typedef struct CacheDirectory CacheDirectory;

/* Makes what is missing of `cache_directory`. Starts afresh if the index is too large for
 * `budget`, since it never shrinks; 0 means no budget. */
CacheDirectory *directory_enter(const char *cache_directory, uint64_t budget, GError **error);

CacheDirectory *directory_ref(CacheDirectory *home);
void directory_unref(CacheDirectory *home);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CacheDirectory, directory_unref)

const char *directory_path(const CacheDirectory *home);
int directory_fd(const CacheDirectory *home);
Index *directory_index(const CacheDirectory *home);

/* False once it has been deleted, wholly or in part. It is made again when all have left it. */
bool directory_is_intact(const CacheDirectory *home);

/* These go around each change of the index. */
bool directory_take_turn(CacheDirectory *home, GError **error);
void directory_end_turn(CacheDirectory *home);

/* The disk space that the rest of the cache directory takes: catalogs of mounted sources. */
uint64_t directory_other_bytes(const CacheDirectory *home);
