/* home.h - the directory that holds the index and the segments, which one user's processes share.
 *
 * The index is never synced, and LMDB may crash on a damaged file. So the last process to leave
 * seals it with a checksum, and the first to come empties the directory unless the seal holds, or
 * the index was left open since this boot, when the page cache still has all of it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Home Home;

/* Makes `cache_directory`/extents if it is missing. Starts afresh if the index is too large for
 * `budget`, since it never shrinks; 0 means no budget. */
Home *home_enter(const char *cache_directory, uint64_t budget, GError **error);

/* The index must be closed. */
void home_leave(Home *home);

const char *home_path(const Home *home);
int home_fd(const Home *home);

/* The disk space that the rest of the cache directory takes: catalogs of mounted sources. */
uint64_t home_other_bytes(const Home *home);
