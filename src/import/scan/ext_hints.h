/* ext_hints.h - the extension that a row's file name or MIME type gives its blob. Such columns are
 * known by their names. Threads: one at a time. */
#pragma once

#include "write/row.h"

typedef struct ExtHints ExtHints;

ExtHints *ext_hints_new(void);
void ext_hints_free(ExtHints *hints);

/* Call it for every column, in order. */
void ext_hints_add_column(ExtHints *hints, const char *name, ColumnType type);

/* Whether ext_hints_read() looks at this column's value. */
bool ext_hints_need(const ExtHints *hints, size_t index);

/* Valid until the next call. NULL if the row does not tell, and in a table with several blob
 * columns, where there is no knowing which one is meant. */
const char *ext_hints_read(ExtHints *hints, const Value *values, size_t count);
