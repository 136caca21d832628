/* fingerprint.h - tells a copy of a local file from another file of the same size and mtime,
 * without reading all of it. docs/format.md says which bytes count, and catalogs store the result.
 * Threads: any thread may call. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* A `thorough` one has more samples, and all the headers of a tar. It suits a file that is being
 * scanned anyway. Gives 0 only if the file cannot be read. */
uint64_t fingerprint_take(const char *path, uint64_t size, bool thorough);

/* False, with errno set, if the open file cannot be read. */
bool fingerprint_check(int fd, uint64_t size, uint64_t fingerprint, bool *matches);
