/* task.h - the scan of one shard, written as a line of text so that any machine can do it.
 * A task holds all that its part depends on, and no secret. Threads: any thread may call. */
#pragma once

#include "ops/index/diff.h"

typedef struct {
    Source *source; /* with its options and format, but not listed */
    Object *object;
    char *name; /* see scan_name() */
    char *line;
} Task;

/* Loose files need no scan, and only its connector can read a lake table. */
bool source_has_tasks(const Source *source);

/* The same object, version and options always give the same line. */
char *task_line(const Pending *pending, GError **error);

Task *task_parse(const char *line, GError **error);
void task_free(Task *task);

/* The lines of what add_sources() would now have to scan. It changes nothing. */
GPtrArray *tasks_list(const Indexer *indexer, const char *catalog, const char *table,
                      char *const *sources, const SourceOptions *options, GError **error);
