/* bounds.h - what a Parquet file may ask of the reader. docs/limits.md states these. */
#pragma once

#include "base/units.h"

#define MAX_FOOTER_SIZE GIB
#define MAX_METADATA_SIZE (16 * MIB) /* of the Hugging Face entry */
#define MAX_NAME_SIZE KIB
#define MAX_FIELDS 32768
#define MAX_NESTING 64
#define MAX_CHUNKS (4 << 20)
#define MAX_GROUP_ROWS (1 << 30)
#define MAX_GROUP_VALUES (UINT64_C(1) << 33)
#define MAX_DICTIONARY_VALUES (16 << 20)
#define MAX_DECIMAL_SIZE 64
#define MAX_DECIMAL_SCALE 160
#define MAX_VALUE_SIZE (256 * MIB) /* of a value that is no blob */
#define MAX_VECTOR_WIDTH 65536
#define MAX_LIST_BLOBS (1 << 20)
#define MAX_SCRATCH_SIZE (32 * GIB)
