/* tar.h - the members of a tar, as extracting it would make them. Threads: those of the scan. */
#pragma once

#include "import/tar/tar_reader.h"

/* Of the names of tars, compressed or not. Ends with NULL. */
extern const char *const TAR_SUFFIXES[];

/* Gets a regular file, directory or symbolic link. A hard link comes as what it links to. */
typedef bool (*TarVisit)(void *data, const TarEntry *member, GError **error);

bool tar_walk(Scan *scan, TarVisit visit, void *data, GError **error);

/* Reads a regular member's first bytes, up to TAR_SMALL_SIZE. They are not available if it is
 * sparse, or a hard link to what was copied into a pack. */
bool tar_member_start(Scan *scan, const TarEntry *member, size_t count, void *out,
                      bool *is_available, GError **error);
