/* diff.h - compares the objects that a table has read with those that its sources list now. */
#pragma once

#include "ops/index/source.h"

/* An object to be read: one of a source's listing. */
typedef struct {
    Source *source;
    size_t index;
} Pending;

static inline Object *pending_object(const Pending *pending)
{
    return pending->source->listing->objects->pdata[pending->index];
}

static inline const char *pending_name(const Pending *pending)
{
    return pending->source->listing->names->pdata[pending->index];
}

typedef struct {
    GArray *retired; /* of int64_t: the inputs that have changed or gone */
    GArray *pending; /* of Pending: the new and changed objects, in source order */
} Diff;

void diff_clear(Diff *diff);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Diff, diff_clear)

typedef enum {
    DIFF_ADD,     /* the listed sources join the table's others */
    DIFF_REFRESH, /* they are all that it has: what none of them lists is gone */
} DiffMode;

/* `sources` have been listed. One that is missing is an error, unless it was a single file and
 * the others show that only the file has gone. `table` is NULL if it does not exist yet. The caller
 * clears `diff`, also after a failure. */
bool diff_sources(Store *store, Catalog *catalog, const Table *table, GPtrArray *sources,
                  DiffMode mode, Diff *diff, GError **error);

/* Whether the same listing still gives `diff` in a later state of the catalog. It asks no store. */
bool diff_repeat(Catalog *catalog, const Table *table, GPtrArray *sources, DiffMode mode,
                 const Diff *diff, bool *is_same, GError **error);
