/* local.h - finds local files. Threads: any thread may call. */
#pragma once

#include "base/object.h"
#include "store/uri/pattern.h"

/* The length of the longest start of `path`, in whole segments, that is a directory. */
size_t local_directory_length(const char *path);

/* `path` with no symbolic links among its directories, so that all spellings agree. A link to a
 * file keeps its own name, which says what the file is. */
char *local_real_name(const char *path);

/* ERROR_INVALID: it is a directory, pipe or device. */
Object *local_stat(const char *path, GError **error);

/* Appends the regular files below `directory`, which ends in a slash, in any order: those that
 * match `glob`, or all if that is NULL. Follows symbolic links, but not round a loop. */
bool local_list(const char *directory, const Glob *glob, GPtrArray *objects, GError **error);
