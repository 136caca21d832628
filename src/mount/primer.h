/* primer.h - has the kernel learn names and read files before their reader asks, by going through
 * the mount itself. A reader that takes one file at a time then finds most of them in the kernel's
 * caches, rather than waiting for two answers from rowfs for each.
 * Threads: any thread may call. */
#pragma once

#include "mount/filesystem.h"

/* `point` is where `fs` is to be mounted. */
Primer *primer_new(Filesystem *fs, const char *point);

/* Call it once that is done. Until then, and wherever another filesystem is found, nothing is
 * primed. */
void primer_aim(Primer *primer, dev_t device);

/* Only after the connection has been closed, which ends any call that waits for an answer. */
void primer_free(Primer *primer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Primer, primer_free)

/* The `call` of a Prime. */
void primer_add(void *data, const Blob *const *blobs, size_t count);

/* Tells of a name that was found in a directory. Once enough have been, the directory is listed,
 * which gives the kernel the rest at a fraction of the cost. */
void primer_notice_lookup(Primer *primer, uint64_t directory);

/* Notes a read, and says whether it is that of a lone reader. Several keep the daemon busy by
 * themselves, and priming would only add to its work. */
bool primer_notice_read(Primer *primer, fuse_req_t request);
