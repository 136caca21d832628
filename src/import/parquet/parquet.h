/* parquet.h - what the Parquet reader offers besides format_parquet. */
#pragma once

#include "import/scan/format.h"

/* For the data files of a lake table, whose connector knows what the structs in them mean and which
 * rows are live. A struct such as Hudi's stays apart, as `blob.data`, and is not followed. */
extern const Format format_lake_parquet;
