/* pending.h - tracks the reads that the kernel is waiting for. A process that is killed during a
 * direct read, or while it rereads a page that failed, cannot exit until the read is answered. Such
 * a read is therefore answered with EINTR at once, while its fetch goes on.
 * Threads: any thread may add and remove. */
#pragma once

#include <fuse_lowlevel.h>
#include <glib.h>

typedef struct PendingReads PendingReads;

/* The caller owns this, and keeps it alive from pending_add() until pending_remove(). */
typedef struct {
    fuse_req_t request;
    int64_t started;
    GList link;
} PendingRead;

PendingReads *pending_start(void);
void pending_stop(PendingReads *pending);

void pending_add(PendingReads *pending, PendingRead *read, fuse_req_t request);

/* Returns the request, which the caller is to answer; NULL if that has been done. */
fuse_req_t pending_remove(PendingReads *pending, PendingRead *read);
