/* read.h - the ways in which bench-read does one job.
 * Threads: each thread has a Worker of its own; jobs and settings never change. */
#pragma once

#include <curl/curl.h>
#include <glib.h>
#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    const char *name; /* a path, or a URL */
    uint64_t size;
    uint64_t detail; /* a file's XXH3 hash, or the offset of a URL's range */
} Job;

typedef struct {
    gboolean sizes_only; /* do not hash the files */
    const char *save;    /* a directory in which to keep what is fetched, or NULL */
} Settings;

typedef struct Worker Worker;

/* A worker adds to `bytes` as it goes, so that a job that is cut short counts in part. */
Worker *worker_new(const Settings *settings, atomic_uint_fast64_t *bytes, atomic_bool *stop);

void worker_free(Worker *worker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Worker, worker_free)

/* Opens, reads to the end and closes. Fails on a wrong size or hash. Returns early on `stop`. */
bool worker_read_file(Worker *worker, const Job *job, GError **error);

/* One ranged GET on the worker's own connection. */
bool worker_fetch_range(Worker *worker, const Job *job, GError **error);
