/* primer.h - fills the kernel's caches ahead of a reader, by listing directories and reading files
 * through the mount itself. A reader that takes one file at a time then finds most of them cached,
 * instead of waiting for a lookup and a read from rowfs for each.
 * Threads: any thread may call. */
#pragma once

#include "mount/filesystem.h"

/* `point` is where `fs` is to be mounted. */
Primer *primer_new(Filesystem *fs, const char *point);

/* Call it after mounting. Nothing is primed before, or while `point` is on another device. */
void primer_set_device(Primer *primer, dev_t device);

/* Call it only after the FUSE connection is closed, which ends any priming that is blocked. */
void primer_free(Primer *primer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Primer, primer_free)

/* Queues these blobs' files to be read. It is the callback of a Prime, whose data is a Primer. */
void primer_add(void *data, const Blob *const *blobs, size_t count);

/* Counts a successful lookup in a directory. After enough of them the directory is listed, which
 * gives the kernel its other names at a fraction of the cost. */
void primer_notice_lookup(Primer *primer, uint64_t directory);

/* Counts a read, and returns whether one thread has made all the recent ones. Several readers keep
 * the daemon busy by themselves, and priming would only add to its work. */
bool primer_notice_read(Primer *primer, fuse_req_t request);
