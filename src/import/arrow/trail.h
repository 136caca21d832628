/* trail.h - the way from a row down to the field that makes one column, through any structs, lists
 * and maps. Threads: one at a time. */
#pragma once

#include "import/arrow/field.h"

typedef struct {
    const ArrowField **fields; /* the first is the row itself */
    size_t count;
    bool repeats; /* a list or map is on the way */
    GString *buffer;
} Trail;

/* Copies `fields`, an array of ArrowField. */
Trail trail_new(const GPtrArray *fields);

void trail_clear(Trail *trail);

static inline const ArrowField *trail_end(const Trail *trail)
{
    return trail->fields[trail->count - 1];
}

/* The position of the last field in a trail that does not repeat. */
int64_t trail_locate(const Trail *trail, int64_t row);

typedef bool (*TrailVisit)(void *data, int64_t position, const GString *key, GError **error);

/* Visits each of the row's values that is not null. `key` is a buffer. */
bool trail_visit(const Trail *trail, int64_t row, GString *key, TrailVisit visit, void *data,
                 GError **error);

/* The row's values as JSON in `text`, nested as the lists and maps on the way are; or null. */
bool trail_json(const Trail *trail, int64_t row, GString *text, Value *value, GError **error);
