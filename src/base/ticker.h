/* ticker.h - calls a function again and again on a thread of its own, with a pause before each. */
#pragma once

#include <stdint.h>

typedef struct Ticker Ticker;

Ticker *ticker_start(const char *name, int64_t pause, void (*tick)(void *data), void *data);

/* Waits for a call that is under way. */
void ticker_stop(Ticker *ticker);
