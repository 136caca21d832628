/* gather.h - reads a whole batch of ranges into their buffers. It takes them in stored order, so
 * that neighbours share requests, and on several threads, which keeps a link or a disk busy and
 * shares out the copying. Threads: any thread may call. */
#pragma once

#include "base/pool.h"
#include "read/blob/blob_reader.h"

#define GATHER_THREADS 8

/* Blocks until all are done, or one has failed and the rest have stopped. Reorders `reads`. */
bool blob_gather(BlobReader *blobs, Pool *helpers, BlobRead *reads, size_t count, GError **error);
