/* pending.h - the reads that the kernel is waiting for. A process that is killed during a direct
 * read, or one of a page that has failed before, cannot end until the read is answered; so such a
 * read is answered early, while its fetch goes on.
 * Threads: any thread may add and remove. */
#pragma once

#include <fuse_lowlevel.h>
#include <glib.h>

typedef struct Pending Pending;

/* The caller's memory, from pending_add() until pending_remove(). */
typedef struct {
    fuse_req_t request;
    int64_t started;
    GList link;
} PendingRead;

Pending *pending_start(void);
void pending_stop(Pending *pending);

void pending_add(Pending *pending, PendingRead *read, fuse_req_t request);

/* Returns the request, which the caller is to answer; NULL if that has been done. */
fuse_req_t pending_remove(Pending *pending, PendingRead *read);
