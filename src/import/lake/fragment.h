/* fragment.h - turns the rows that a connector gives for one fragment into those of a scan.
 * Threads: those of the scan. */
#pragma once

#include "import/lake/connector.h"
#include "import/scan/scan.h"

/* Relative paths in the rows start at `referrer`, whose rules of trust apply to them. */
bool fragment_scan(Scan *scan, Connector *connector, uint64_t number, const char *referrer,
                   GError **error);

/* The rest is for parquet_blobs.c. */

typedef struct Fragment Fragment;

typedef struct {
    Value *values;       /* NULL after the last row. They may be changed until it is put */
    int64_t parquet_row; /* negative: none */
} FragmentRow;

/* The next row that has not been put. */
const FragmentRow *fragment_row(const Fragment *fragment);

/* Puts that row, and moves on. */
bool fragment_put_row(Fragment *fragment, GError **error);

/* A column's index among a row's values. */
bool fragment_find_column(const Fragment *fragment, const char *name, size_t *index,
                          GError **error);

/* Scans the Parquet file that `parquet` describes, and meanwhile puts the fragment's rows up to the
 * last that has blobs in it. */
bool fragment_put_parquet_rows(Fragment *fragment, Scan *scan, const char *referrer,
                               json_t *parquet, GError **error);
