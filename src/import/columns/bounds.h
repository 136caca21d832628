/* bounds.h - the limits on nested data, in whatever format it comes. docs/limits.md states them. */
#pragma once

#include "base/units.h"

#define MAX_NAME_SIZE KIB
#define MAX_NESTING 64
#define MAX_DECIMAL_SIZE 64
#define MAX_DECIMAL_SCALE 160
#define MAX_VALUE_SIZE (256 * MIB) /* of a value that is no blob */
#define MAX_VECTOR_WIDTH 65536
#define MAX_LIST_BLOBS (1 << 20)
