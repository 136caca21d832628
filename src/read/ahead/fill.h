/* fill.h - fetches a whole column in large requests while it is being read in no order, if its
 * table fits the cache. It fetches a fixed amount for each file read, and so stops with the
 * readers. Threads: one at a time; the fetching has a thread of its own. */
#pragma once

#include "read/ahead/context.h"

typedef struct Fill Fill;

Fill *fill_new(const ReadContext *context, int64_t column);
void fill_free(Fill *fill);

/* Takes a read that nothing had expected. */
void fill_notice(Fill *fill, const ReadEvent *event);
