/* plan.h - the paths that loaders say they are about to read. A plan waits in a temporary file
 * and is looked up as the readers near each part, so that it is taken at once, however long.
 * Threads: any thread may add and count; one follows. */
#pragma once

#include "base/async.h"
#include "read/ahead/stream.h"

#define MAX_PLANS 64

typedef struct Plans Plans;

/* `changed` is called after each addition. */
Plans *plans_new(const ReadContext *context, unsigned rows, Done changed);

void plans_free(Plans *plans);

/* Replaces the plan of this name by an empty one, whose paths lie below the directory `root`.
 * The oldest plan gives way if there are too many. */
bool plans_begin(Plans *plans, const char *name, uint64_t root, GError **error);

/* Appends whole lines: `path` or `path<TAB>offset<TAB>length`. */
bool plans_append(Plans *plans, const char *name, const char *lines, size_t size, GError **error);

typedef struct {
    uint64_t paths;
    uint64_t passed;  /* by the readers */
    uint64_t unknown; /* among those looked up so far: no such file */
} PlanStats;

PlanStats plans_stats(Plans *plans);

/* For the follower. Whether a plan had expected this read. */
bool plans_notice(Plans *plans, const ReadEvent *event);

/* For the follower. Looks up some more paths, and says whether it should be called again. */
bool plans_advance(Plans *plans, Catalog *catalog);

/* Whether any plan has paths that the readers have not passed. */
bool plans_are_open(Plans *plans);
