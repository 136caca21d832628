/* field_path.h - the way from a row down to the field that makes one column, through any structs,
 * lists and maps. Threads: one at a time. */
#pragma once

#include "import/arrow/field.h"

typedef struct {
    const ArrowField **fields; /* the first is the row itself */
    size_t count;
    bool repeats; /* a list or map is on the way */
    GString *buffer;
} FieldPath;

/* Copies `fields`, an array of ArrowField. */
FieldPath field_path_new(const GPtrArray *fields);

void field_path_clear(FieldPath *trail);

static inline const ArrowField *field_path_end(const FieldPath *trail)
{
    return trail->fields[trail->count - 1];
}

/* The position of the last field in a trail that does not repeat. */
int64_t field_path_locate(const FieldPath *trail, int64_t row);

typedef bool (*FieldPathVisit)(void *data, int64_t position, const GString *key, GError **error);

/* Visits each of the row's values that is not null. `key` is a buffer. */
bool field_path_visit(const FieldPath *trail, int64_t row, GString *key, FieldPathVisit visit,
                      void *data, GError **error);

/* The row's values as JSON in `text`, nested as the lists and maps on the way are; or null. */
bool field_path_json(const FieldPath *trail, int64_t row, GString *text, Value *value,
                     GError **error);
