/* task.h - the scan of one shard, written as a line of text so that any machine can do it.
 * A task holds all that its part depends on, and no secret. Threads: one at a time. */
#pragma once

#include "ops/index/table_update.h"

/* The lines of what update_catalog() would now have to scan. It changes nothing. */
GPtrArray *tasks_list(const Indexer *indexer, const UpdateRequest *request, GError **error);

/* Gives a source that lists the task's shard alone. */
Source *task_parse(const char *line, GError **error);

/* Scans the shards of such sources, which must all differ, and exports their parts to `directory`.
 * Makes that if need be. */
bool tasks_run(const Indexer *indexer, const GPtrArray *tasks, const char *directory,
               GError **error);
