/* window.h - how far to run ahead of a reader.
 *
 * Each byte read lets one more be prefetched, which keeps the window as it is. The window widens
 * when the reader has had to wait, and narrows when the cache refuses. So it settles at what the
 * link and the reader need, stops when the reader does, and what it can waste is a fixed multiple
 * of what was read. */
#pragma once

#include <stdint.h>

typedef struct {
    int64_t size;
    int64_t credit; /* the part of the window that has not been asked for; below 0 if overdrawn */
    int64_t run;    /* bytes read since the last wait */
} Window;

Window window_start(uint64_t size);

void window_read(Window *window, uint64_t bytes, bool waited);

/* How much to prefetch now. It is 0 until there is enough for a request of a good size. */
uint64_t window_due(const Window *window);

/* Reports what came of that, and returns `accepted`. */
bool window_spend(Window *window, uint64_t bytes, bool accepted);
