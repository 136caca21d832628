/* preview.h - hands the rows that have been scanned so far to a thread that would else wait for the
 * whole part, so that one large object is scanned and written at the same time.
 * Threads: one offers and ends, another takes and waits. */
#pragma once

#include "base/lock.h"
#include "import/part/spool.h"

#include <stdatomic.h>

typedef struct {
    pthread_mutex_t mutex; /* guards the rest, but for reading `is_wanted`; innermost */
    pthread_cond_t changed;
    atomic_bool is_wanted;
    Spool *offered;
    bool has_ended;
} Preview;

#define PREVIEW_INIT ((Preview){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER})

/* Only while it `is_wanted`. Takes `part`. */
void preview_offer(Preview *preview, Spool *part);

/* The scan is over, however it went. */
void preview_end(Preview *preview);

/* Waits for a part, which the caller frees. Each starts with all the records of the one before.
 * NULL once the scan is over. */
Spool *preview_take(Preview *preview);

void preview_wait_for_end(Preview *preview);
