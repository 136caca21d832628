/* parallel.h - runs many blocking jobs that mostly wait for a server. */
#pragma once

#include <glib.h>

/* This many threads keep a high-latency link busy even when the objects are small. */
#define REMOTE_THREADS 16

typedef bool (*ParallelJob)(void *item, void *data, GError **error);

/* Calls `job` for each item, on the caller's thread and others. After a failure no more are
 * started. */
bool parallel_each(const GPtrArray *items, ParallelJob job, void *data, GError **error);

/* The same, on up to this many threads. */
bool parallel_each_on(unsigned threads, const GPtrArray *items, ParallelJob job, void *data,
                      GError **error);
