/* warm.h - a job that brings files and directories into the cache, on a thread of its own.
 * Threads: any one thread at a time may look at it or free it. */
#pragma once

#include "base/progress.h"
#include "read/ahead/context.h"

typedef struct Warm Warm;

Warm *warm_start(const ReadContext *context, const uint64_t *entries, size_t count);

/* Ends the job if it is still at work. */
void warm_free(Warm *warm);

const Progress *warm_progress(const Warm *warm);

/* Waits up to `timeout`, and says whether the job has ended; `error` is set if it failed.
 * A job that nobody asks about for some seconds gives up, since its client has gone. */
bool warm_wait(Warm *warm, int64_t timeout, GError **error);

/* Whether it has ended and nobody is asking. */
bool warm_is_abandoned(Warm *warm);
