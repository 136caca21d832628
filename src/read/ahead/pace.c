#include "read/ahead/pace.h"

#include "base/units.h"

#include <glib.h>

#define GROWTH 3
#define MAX_WINDOW ((int64_t)(128 * MIB))
#define STEP ((int64_t)(2 * MIB))

Pace pace_start(uint64_t window)
{
    return (Pace){.window = (int64_t)window, .credit = (int64_t)window};
}

void pace_read(Pace *pace, uint64_t bytes, bool waited)
{
    pace->run += (int64_t)bytes;
    pace->credit += (int64_t)bytes;
    if (waited) {
        /* A long run without a wait shows that the window was nearly enough. */
        int64_t evidence = MIN(pace->run, MAX(pace->window, 2 * (int64_t)bytes));
        int64_t growth = MIN(GROWTH * evidence, MAX_WINDOW - pace->window);
        pace->window += growth;
        pace->credit += growth;
        pace->run = 0;
    }
    pace->credit = MIN(pace->credit, pace->window);
}

uint64_t pace_due(const Pace *pace)
{
    return pace->credit > 0 && pace->credit >= MIN(STEP, pace->window / 4) ? MIN(pace->credit, STEP)
                                                                           : 0;
}

bool pace_spend(Pace *pace, uint64_t bytes, bool accepted)
{
    if (accepted) {
        pace->credit -= (int64_t)bytes;
    } else {
        pace->window -= pace->credit;
        pace->credit = 0;
    }
    return accepted;
}
