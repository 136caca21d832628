/* bounds.h - the limits on a Parquet file. docs/limits.md states them. */
#pragma once

#include "import/columns/bounds.h"

#define MAX_FOOTER_SIZE GIB
#define MAX_METADATA_SIZE (16 * MIB) /* of the Hugging Face entry */
#define MAX_FIELDS 32768
#define MAX_CHUNKS (4 << 20)
#define MAX_GROUP_ROWS (1 << 30)
#define MAX_GROUP_VALUES (UINT64_C(1) << 33)
#define MAX_DICTIONARY_VALUES (16 << 20)
#define MAX_SCRATCH_SIZE (32 * GIB)
