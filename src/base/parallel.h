/* parallel.h - runs many blocking jobs that mostly wait for a server. */
#pragma once

#include <glib.h>

/* Enough to fill a slow link with small objects. */
#define REMOTE_THREADS 16

typedef bool (*ParallelJob)(void *item, void *data, GError **error);

/* Calls `job` for each item, on the caller's thread and others. After a failure no more are
 * started. */
bool parallel_each(const GPtrArray *items, ParallelJob job, void *data, GError **error);

/* The same, on up to this many threads. */
bool parallel_each_on(unsigned threads, const GPtrArray *items, ParallelJob job, void *data,
                      GError **error);
