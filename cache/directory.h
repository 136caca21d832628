/* directory.h - the directory that holds the index and the segments, which one user's processes
 * share.
 *
 * The index is never synced, and LMDB may crash on a damaged file. So the last process to close it
 * records its checksum, and the first to open it empties the directory unless that checksum holds.
 * An index that a killed process left open is kept too, if there has been no reboot and nothing
 * else has written to it. No call waits long for another process, which may have been suspended.
 * Threads: any thread may call, and one may lock the index. */
#pragma once

#include "cache/index.h"

typedef struct CacheDirectory CacheDirectory;

/* Makes what is missing of `cache_directory`. Starts afresh if the index is too large for
 * `budget`, since it never shrinks; 0 means no budget. */
CacheDirectory *directory_open(const char *cache_directory, uint64_t budget, GError **error);

CacheDirectory *directory_ref(CacheDirectory *directory);
void directory_unref(CacheDirectory *directory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CacheDirectory, directory_unref)

const char *directory_path(const CacheDirectory *directory);
int directory_fd(const CacheDirectory *directory);
Index *directory_index(const CacheDirectory *directory);

/* False once it has been deleted, wholly or in part. It is made again when all have closed it. */
bool directory_is_intact(const CacheDirectory *directory);

/* These go around each change of the index. */
bool directory_lock_index(CacheDirectory *directory, GError **error);
void directory_unlock_index(CacheDirectory *directory);

/* The disk space that the rest of the cache directory takes: catalogs of mounted sources. */
uint64_t directory_other_bytes(const CacheDirectory *directory);
