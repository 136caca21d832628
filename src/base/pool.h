/* pool.h - runs jobs, first come first served, on threads that start as they are needed.
 * Threads: any thread may push, a job included. */
#pragma once

#include <glib.h>

typedef struct Pool Pool;

Pool *pool_new(const char *name, unsigned max_threads);

void pool_push(Pool *pool, void (*run)(void *data), void *data);

/* Returns when every job has run. */
void pool_free(Pool *pool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pool, pool_free)
