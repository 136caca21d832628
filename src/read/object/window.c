#include "read/object/window.h"

#include "base/units.h"

#include <glib.h>

#define GROWTH 3
#define MAX_WINDOW ((int64_t)(128 * MIB))
#define STEP ((int64_t)(2 * MIB))

Window window_start(uint64_t size)
{
    return (Window){.size = (int64_t)size, .credit = (int64_t)size};
}

void window_read(Window *window, uint64_t bytes, bool waited)
{
    window->run += (int64_t)bytes;
    window->credit += (int64_t)bytes;
    if (waited) {
        /* A long run without a wait shows that the window was nearly enough. */
        int64_t evidence = MIN(window->run, MAX(window->size, 2 * (int64_t)bytes));
        int64_t growth = MIN(GROWTH * evidence, MAX_WINDOW - window->size);
        window->size += growth;
        window->credit += growth;
        window->run = 0;
    }
    window->credit = MIN(window->credit, window->size);
}

uint64_t window_due(const Window *window)
{
    return window->credit > 0 && window->credit >= MIN(STEP, window->size / 4)
               ? MIN(window->credit, STEP)
               : 0;
}

bool window_spend(Window *window, uint64_t bytes, bool accepted)
{
    if (accepted) {
        window->credit -= (int64_t)bytes;
    } else {
        window->size -= window->credit;
        window->credit = 0;
    }
    return accepted;
}
