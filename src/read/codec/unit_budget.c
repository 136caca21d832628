#include "read/codec/unit_budget.h"

#include "base/units.h"

#define LIMIT (48 * MIB)

void unit_budget_take(UnitBudget *budget, uint64_t bytes)
{
    g_assert(bytes <= LIMIT);
    g_autoptr(Lock) held = lock(&budget->mutex);
    uint64_t ticket = budget->tickets++;
    while (ticket != budget->admitted || budget->used + bytes > LIMIT)
        pthread_cond_wait(&budget->changed, &budget->mutex);
    budget->admitted++;
    budget->used += bytes;
    pthread_cond_broadcast(&budget->changed);
}

void unit_budget_return(UnitBudget *budget, uint64_t bytes)
{
    g_autoptr(Lock) held = lock(&budget->mutex);
    budget->used -= bytes;
    pthread_cond_broadcast(&budget->changed);
}
