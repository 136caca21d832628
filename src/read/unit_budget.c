#include "read/unit_budget.h"

#include "base/units.h"

#define LIMIT (48 * MIB)
#define LARGEST_SHARE (LIMIT / 4 * 3)

void unit_budget_take(UnitBudget *budget, uint64_t bytes)
{
    uint64_t share = MIN(bytes, LARGEST_SHARE);
    g_autoptr(Lock) held = lock(&budget->mutex);
    uint64_t ticket = budget->tickets++;
    while (ticket != budget->admitted || budget->used + share > LIMIT)
        pthread_cond_wait(&budget->changed, &budget->mutex);
    budget->admitted++;
    budget->used += share;
    pthread_cond_broadcast(&budget->changed);
}

void unit_budget_return(UnitBudget *budget, uint64_t bytes)
{
    g_autoptr(Lock) held = lock(&budget->mutex);
    budget->used -= MIN(bytes, LARGEST_SHARE);
    pthread_cond_broadcast(&budget->changed);
}
