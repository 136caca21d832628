/* value_handles.h - shows SQL the blobs of a row that is not stored yet. Threads: as the Catalog.
 */
#pragma once

#include "write/row.h"

/* The temporary handle of a value's blob, or the JSON of those of its list; see operand.h. */
char *value_to_handles(Catalog *catalog, const Value *value, bool is_list);
