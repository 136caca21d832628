/* open_files.h - reads local objects, and keeps a bounded number of them open.
 * Threads: any thread may read, and none waits for another's I/O. */
#pragma once

#include "base/object.h"

typedef struct OpenFiles OpenFiles;

OpenFiles *open_files_new(void);
void open_files_free(OpenFiles *files);

/* Closes those that are not being read. */
void open_files_close(OpenFiles *files);

/* ERROR_CHANGED: the file no longer has the object's size, mtime and fingerprint. One with an ETag
 * is a pack, whose name holds its version: its mtime may change, as when it is copied. */
bool open_files_read(OpenFiles *files, const Object *object, uint64_t offset, size_t length,
                     void *out, GError **error);
