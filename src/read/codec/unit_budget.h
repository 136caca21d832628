/* unit_budget.h - the memory that running decoders share. It is given out in order of arrival, so
 * small decoders cannot starve a large one. Threads: any thread may call. */
#pragma once

#include "base/lock.h"

typedef struct {
    pthread_mutex_t mutex; /* guards the rest; innermost */
    pthread_cond_t changed;
    uint64_t used;
    uint64_t tickets, admitted;
} UnitBudget;

#define UNIT_BUDGET_INIT ((UnitBudget){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER})

/* Blocks until that much is free. */
void unit_budget_take(UnitBudget *budget, uint64_t bytes);

void unit_budget_return(UnitBudget *budget, uint64_t bytes);
